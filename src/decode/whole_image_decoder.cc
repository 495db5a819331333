#include "base/input_limits.h"
#include "decode/decoder.h"
#include "decode/frame_surface.h"
#include "decode/still.h"
#include "media/libav/log.h"

namespace frameloom {

void decode_whole_image(ByteView file, const ImageHeader& header, const UseRegion& use) {
  const AVCodec* codec =
      avcodec_find_decoder(header.type == ImageType::kPng ? AV_CODEC_ID_PNG : AV_CODEC_ID_WEBP);
  if (codec == nullptr) throw DecodeFailure("this FFmpeg has no decoder for it");
  libav::Log log;
  const libav::Log::Capture capture(log);
  const auto context = libav::own(avcodec_alloc_context3(codec));
  context->err_recognition = AV_EF_EXPLODE | AV_EF_CRCCHECK;
  context->max_pixels = std::int64_t{kMaxSide} * kMaxSide;
  const auto packet = libav::own(av_packet_alloc());
  packet->data = const_cast<std::uint8_t*>(file.data());
  packet->size = static_cast<int>(file.size());
  packet->flags = AV_PKT_FLAG_KEY;
  const auto frame = libav::own(av_frame_alloc());

  int status = avcodec_open2(context.get(), codec, nullptr);
  if (status >= 0) status = avcodec_send_packet(context.get(), packet.get());
  if (status >= 0) status = avcodec_receive_frame(context.get(), frame.get());
  if (status == AVERROR(ENOMEM)) throw std::bad_alloc();
  if (status < 0) {
    const std::string logged = log.take().error;
    throw DecodeFailure(logged.empty() ? "it is cut off or invalid" : logged);
  }
  FrameViewer viewer;
  Surface surface = viewer.view(*frame);
  if (surface.format.size != header.format.size)
    throw DecodeFailure("its picture does not have its header's size");
  surface.format.smooth_chroma = header.format.smooth_chroma;
  use(surface, {.size = surface.format.size});
}

}  // namespace frameloom
