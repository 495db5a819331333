#include "cuda/nvdec_session.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <mutex>
#include <thread>

#include "base/gpu.h"
#include "base/pool.h"
#include "base/process.h"
#include "base/tracing.h"
#include "decode/decoder.h"
#include "frameloom/error.h"

namespace frameloom::nvdec {
namespace {

/// Enough for the usual streams, so that they can all share sessions.
constexpr int kLeastSurfaces = 10;
constexpr int kSpareSurfaces = 2;
constexpr int kMostSurfaces = 32;
constexpr auto kStatusPoll = std::chrono::microseconds(100);
constexpr auto kLongestDecode = std::chrono::seconds(30);

struct IdleSessions : Pool<Session> {
  static constexpr std::size_t kBudget = 1800 << 20;
  /// Caps their number at 24.
  static constexpr std::size_t kLeastCost = kBudget / 24;
  IdleSessions() : Pool(kBudget) {}

  /// Sessions that are created side by side each take as long as all of them.
  std::mutex creating;
};

/// The spare ones keep the parser from reusing that of a picture which is offered late.
int surfaces_for(int least) {
  return std::clamp(least + kSpareSurfaces, kLeastSurfaces, kMostSurfaces);
}

/// Sessions are made for a class of sizes, and reconfigured within it.
int size_class(int length) {
  for (const int step : {512, 1088, 1920, 2176, 4096}) {
    if (length <= step) return step;
  }
  return length;
}

}  // namespace

std::shared_ptr<Session> Session::lease(const Profile& profile, Size coded, int least_surfaces,
                                        Stats& stats) {
  IdleSessions& idle = per_process<IdleSessions>();
  const auto fits = [&](const Session& session) {
    return session.profile_ == profile && session.surface_count() >= surfaces_for(least_surfaces) &&
           session.largest_.width >= coded.width && session.largest_.height >= coded.height;
  };
  auto session = idle.take([&](const Session& one) { return fits(one) && one.coded_ == coded; });
  if (!session) session = idle.take(fits);
  if (!session) {
    const tracing::Span span(tracing::Kind::kAllocate);
    const std::lock_guard lock(idle.creating);
    // A short run may have ended during the wait, and left its session.
    if (session = idle.take(fits); !session) {
      session = std::make_unique<Session>(profile, coded, least_surfaces);
      ++stats.decoders_created;
    }
  }
  if (session->coded_ != coded) {
    session->reconfigure(coded);
    ++stats.decoders_reconfigured;
  }
  return {session.release(), [](Session* released) {
            std::unique_ptr<Session> owned(released);
            if (!owned->winds_down()) return;
            const int shift = owned->profile_.chroma == cudaVideoChromaFormat_444 ? 0 : 1;
            const std::size_t bytes =
                PictureFormat{owned->largest_, owned->profile_.bit_depth, shift, shift}.bytes() *
                owned->surface_count();
            per_process<IdleSessions>().put(std::move(owned),
                                            std::max(bytes, IdleSessions::kLeastCost));
          }};
}

Session::Session(const Profile& profile, Size coded, int least_surfaces)
    : profile_(profile),
      coded_(coded),
      largest_{size_class(coded.height), size_class(coded.width)},
      unchecked_(surfaces_for(least_surfaces)) {
  const CUVIDDECODECAPS& caps = capabilities(profile);
  if (!within(caps, coded.width, coded.height))
    throw DecodeFailure("the stream's format is beyond this GPU");
  if (!within(caps, largest_.width, largest_.height)) largest_ = coded;
  CUVIDDECODECREATEINFO info{};
  info.CodecType = profile.codec;
  info.ChromaFormat = profile.chroma;
  info.bitDepthMinus8 = profile.bit_depth - 8;
  info.OutputFormat = profile.surface_format();
  info.ulWidth = info.ulTargetWidth = coded.width;
  info.ulHeight = info.ulTargetHeight = coded.height;
  info.display_area = {0, 0, static_cast<short>(coded.width), static_cast<short>(coded.height)};
  info.ulMaxWidth = largest_.width;
  info.ulMaxHeight = largest_.height;
  info.ulNumDecodeSurfaces = surface_count();
  info.ulNumOutputSurfaces = 1;
  info.ulCreationFlags = cudaVideoCreate_PreferCUVID;
  info.DeinterlaceMode = cudaVideoDeinterlaceMode_Weave;
  check(library()->cuvidCreateDecoder(&decoder_, &info), "create a decoder");
}

Session::~Session() {
  try {
    const gpu::Scope scope(profile_.device);
    library()->cuvidDestroyDecoder(decoder_);
  } catch (const DeviceError&) {
    // After a fork the decoder belongs to the parent.
  }
}

bool Session::winds_down() noexcept try {
  if (!failed_ && std::ranges::count(unchecked_, true) > 0) {
    const gpu::Scope scope(profile_.device);
    settle();
  }
  return !failed_;
} catch (const std::exception&) {
  return false;
}

void Session::guard(CUresult status, const char* action) {
  failed_ |= status != CUDA_SUCCESS;
  check(status, action);
}

void Session::reconfigure(Size coded) {
  CUVIDRECONFIGUREDECODERINFO info{};
  info.ulWidth = info.ulTargetWidth = coded.width;
  info.ulHeight = info.ulTargetHeight = coded.height;
  info.display_area = {0, 0, static_cast<short>(coded.width), static_cast<short>(coded.height)};
  info.ulNumDecodeSurfaces = surface_count();
  guard(library()->cuvidReconfigureDecoder(decoder_, &info), "reconfigure a decoder");
  coded_ = coded;
}

void Session::decode(CUVIDPICPARAMS& picture, bool expendable) {
  settle(picture.CurrPicIdx);
  guard(library()->cuvidDecodePicture(decoder_, &picture), "decode a picture");
  unchecked_[picture.CurrPicIdx] = !expendable;
}

void Session::settle(int surface) {
  if (!unchecked_[surface]) return;
  unchecked_[surface] = false;
  CUVIDGETDECODESTATUS report{};
  const auto deadline = std::chrono::steady_clock::now() + kLongestDecode;
  // The query fails for codecs and GPUs that keep no status.
  while (library()->cuvidGetDecodeStatus(decoder_, surface, &report) == CUDA_SUCCESS) {
    if (report.decodeStatus == cuvidDecodeStatus_Success ||
        report.decodeStatus == cuvidDecodeStatus_Invalid)
      return;
    const bool overdue = std::chrono::steady_clock::now() > deadline;
    failed_ = overdue || report.decodeStatus != cuvidDecodeStatus_InProgress;
    if (overdue) throw DecodeFailure("a picture was never finished");
    if (failed_) throw DamagedPicture();
    std::this_thread::sleep_for(kStatusPoll);
  }
}

void Session::settle() {
  for (int surface = 0; surface < surface_count(); ++surface) settle(surface);
}

void Session::map(int surface, const PictureFormat& format, int left, int top, Stream stream,
                  const std::function<void(const Surface&)>& use) {
  CUVIDPROCPARAMS parameters{};
  parameters.progressive_frame = 1;
  parameters.output_stream = static_cast<CUstream>(stream);
  unsigned long long address = 0;
  unsigned pitch = 0;
  guard(library()->cuvidMapVideoFrame(decoder_, surface, &address, &pitch, &parameters),
        "map a picture");
  const auto unmap = [&](const std::uint8_t*) {
    failed_ |= library()->cuvidUnmapVideoFrame(decoder_, address) != CUDA_SUCCESS;
  };
  const std::unique_ptr<const std::uint8_t, decltype(unmap)> mapped(
      std::bit_cast<std::uint8_t*>(address), unmap);

  const std::ptrdiff_t stride = pitch;
  const std::ptrdiff_t bytes = format.sample_bytes();
  const std::ptrdiff_t plane_bytes = stride * coded_.height;
  const std::uint8_t* luma = mapped.get() + top * stride + left * bytes;
  Surface view{format, {{{luma, stride}}}, true, bytes == 2 ? 16 - format.bit_depth : 0};
  if (profile_.chroma == cudaVideoChromaFormat_444) {
    view.planes[1] = {luma + plane_bytes, stride};
    view.planes[2] = {luma + 2 * plane_bytes, stride};
  } else {
    const std::uint8_t* chroma = mapped.get() + plane_bytes + top / 2 * stride + left * bytes;
    view.planes[1] = {chroma, stride, 2};
    view.planes[2] = {chroma + bytes, stride, 2};
  }
  use(view);
}

}  // namespace frameloom::nvdec
