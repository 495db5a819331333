#include "cuda/nvdec_library.h"

#include <fmt/core.h>

#include <map>
#include <mutex>

#include "base/gpu.h"
#include "base/process.h"
#include "decode/decoder.h"

namespace frameloom::nvdec {

const CuvidFunctions* library() {
  static const CuvidFunctions* const functions = [] {
    CuvidFunctions* loaded = nullptr;
    cuvid_load_functions(&loaded, nullptr);
    return loaded != nullptr && loaded->cuvidGetDecoderCaps != nullptr ? loaded : nullptr;
  }();
  return functions;
}

void check(CUresult status, const char* action) {
  if (status != CUDA_SUCCESS)
    throw DecodeFailure(fmt::format("cannot {} (CUDA error {})", action, static_cast<int>(status)));
}

cudaVideoCodec codec_of(Codec codec) {
  if (codec == Codec::kH264) return cudaVideoCodec_H264;
  if (codec == Codec::kHevc) return cudaVideoCodec_HEVC;
  return codec == Codec::kVp8 ? cudaVideoCodec_VP8 : cudaVideoCodec_VP9;
}

cudaVideoSurfaceFormat Profile::surface_format() const {
  if (chroma == cudaVideoChromaFormat_444) {
    return bit_depth > 8 ? cudaVideoSurfaceFormat_YUV444_16Bit : cudaVideoSurfaceFormat_YUV444;
  }
  return bit_depth > 8 ? cudaVideoSurfaceFormat_P016 : cudaVideoSurfaceFormat_NV12;
}

const CUVIDDECODECAPS& capabilities(const Profile& profile) {
  struct Known {
    std::mutex mutex;
    std::map<Profile, CUVIDDECODECAPS> by_profile;
  };
  Known& known = per_process<Known>();
  const std::lock_guard lock(known.mutex);
  if (const auto found = known.by_profile.find(profile); found != known.by_profile.end())
    return found->second;
  const gpu::Scope scope(profile.device);
  CUVIDDECODECAPS caps{};
  caps.eCodecType = profile.codec;
  caps.eChromaFormat = profile.chroma;
  caps.nBitDepthMinus8 = profile.bit_depth - 8;
  if (library()->cuvidGetDecoderCaps(&caps) != CUDA_SUCCESS ||
      (caps.nOutputFormatMask >> profile.surface_format() & 1) == 0) {
    caps.bIsSupported = 0;
  }
  return known.by_profile[profile] = caps;
}

bool within(const CUVIDDECODECAPS& caps, int width, int height) {
  const auto macroblocks = static_cast<unsigned>((width + 15) / 16 * ((height + 15) / 16));
  return caps.bIsSupported != 0 && width >= caps.nMinWidth && height >= caps.nMinHeight &&
         width <= static_cast<int>(caps.nMaxWidth) && height <= static_cast<int>(caps.nMaxHeight) &&
         macroblocks <= caps.nMaxMBCount;
}

int engine_count(int device) {
  if (library() == nullptr) return 0;
  const CUVIDDECODECAPS& caps = capabilities({.device = device});
  return caps.bIsSupported != 0 ? std::max<int>(1, caps.nNumNVDECs) : 0;
}

std::string refusal(int device, Codec codec, std::string_view codec_name,
                    const PictureFormat& format) {
  if (library() == nullptr) return "the driver's video library, libnvcuvid, is not installed";
  if (engine_count(device) == 0) return "this GPU has no NVDEC";
  if (codec == Codec::kAv1) return "av1 is not decoded on NVDEC";
  if (codec == Codec::kOther)
    return fmt::format("{} is not decoded on NVDEC, which would not match the CPU's pixels",
                       codec_name);
  const int shifts = format.chroma_shift_x + format.chroma_shift_y;
  const auto chroma = shifts == 0 ? cudaVideoChromaFormat_444 : cudaVideoChromaFormat_420;
  const CUVIDDECODECAPS& caps = capabilities({device, codec_of(codec), chroma, format.bit_depth});
  if (format.grey || shifts == 1 || caps.bIsSupported == 0) {
    return fmt::format("this GPU's NVDEC does not decode {}-bit {} {}", format.bit_depth,
                       format.chroma_name(), codec_name);
  }
  if (within(caps, format.size.width, format.size.height)) return {};
  return fmt::format("this GPU's NVDEC decodes {} from {}x{} to {}x{}, not {}x{}", codec_name,
                     caps.nMinHeight, caps.nMinWidth, caps.nMaxHeight, caps.nMaxWidth,
                     format.size.height, format.size.width);
}

}  // namespace frameloom::nvdec
