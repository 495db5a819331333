#include "layout/build/strip_encoder.h"

extern "C" {
#include <libavutil/opt.h>
}

#include <fmt/core.h>

#include "base/tracing.h"
#include "decode/decoder.h"
#include "frameloom/error.h"
#include "media/bitstream/inspector.h"

namespace frameloom::layout {
namespace {

constexpr int kMostBFrames = 7;

const AVCodec& x264() {
  const AVCodec* codec = avcodec_find_encoder_by_name("libx264");
  if (codec == nullptr) throw Error("this FFmpeg has no libx264, which coded layouts need");
  return *codec;
}

/// A constant quantizer makes the worst frame predictable, which is what `lossy` asks about.
std::string settings_for(const Coding& coding, int bit_depth) {
  const int quantizer = coding.quantizer == 0 ? 0 : coding.quantizer + 6 * (bit_depth - 8);
  return fmt::format(
      "qp={}:keyint={}:min-keyint={}:scenecut=0:open-gop=0:bframes={}:b-adapt=0:b-pyramid=none:"
      "ref=1:weightp=0:psy=0:ipratio=1.2:pbratio=1.0:stitchable=1:log=-1",
      quantizer, coding.gop, coding.gop, std::clamp(coding.gop / 2 - 1, 0, kMostBFrames));
}

}  // namespace

std::string encoder_name() {
  return fmt::format("{} in FFmpeg {}", x264().name, av_version_info());
}

StripEncoder::StripEncoder(const Strip& strip, const PictureFormat& source, double pixel_aspect,
                           Coding coding)
    : coded_{{strip, coded_format(source, strip.content)}},
      scaler_(source, strip.region, strip.content),
      encoder_(libav::own(avcodec_alloc_context3(&x264()))) {
  const libav::Log::Capture capture(log_);
  const PictureFormat& format = coded_.map.format;
  AVCodecContext& context = *encoder_;
  context.width = format.size.width;
  context.height = format.size.height;
  context.pix_fmt = pixel_format_of(format);
  context.time_base = {1, 25};
  context.sample_aspect_ratio = av_d2q(pixel_aspect, UINT16_MAX);
  context.colorspace = static_cast<AVColorSpace>(format.color.matrix);
  context.color_range = format.color.range == Range::kFull ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  context.color_trc = static_cast<AVColorTransferCharacteristic>(format.color.transfer);
  context.color_primaries = static_cast<AVColorPrimaries>(format.color.primaries);
  context.flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  // The bytes would depend on the threads, and a rebuilt file is to be the one that was lost.
  context.thread_count = 1;
  log_.attach(context);
  check(av_opt_set(&context, "preset", "veryfast", AV_OPT_SEARCH_CHILDREN));
  check(av_opt_set(&context, "x264-params", settings_for(coding, format.bit_depth).c_str(),
                   AV_OPT_SEARCH_CHILDREN));
  check(avcodec_open2(&context, &x264(), nullptr));
  coded_.map.parameter_sets.assign(context.extradata, context.extradata + context.extradata_size);
  meter_.emplace(source, strip, coded_.map.parameter_sets);
}

void StripEncoder::check(int status) {
  if (status >= 0) return;
  const std::string logged = log_.take().error;
  throw DecodeFailure("x264 refuses it: " + (logged.empty() ? libav::error_text(status) : logged));
}

void StripEncoder::add(const Surface& surface) {
  const libav::Log::Capture capture(log_);
  const std::vector<Corner>& corners = coded_.map.strip.corners;
  const Corner corner = corners.empty() ? Corner() : corners[added_];
  auto frame = scaler_.scale(surface, corner);
  frame->pts = added_++;
  meter_->expect(libav::own(av_frame_clone(frame.get())), surface, corner);
  send(frame.get());
}

void StripEncoder::send(const AVFrame* frame) {
  const tracing::Span span(tracing::Kind::kEncode);
  check(avcodec_send_frame(encoder_.get(), frame));
  const auto packet = libav::own(av_packet_alloc());
  int status = 0;
  while ((status = avcodec_receive_packet(encoder_.get(), packet.get())) == 0) {
    const Bytes& bytes = coded_.packets.emplace_back(packet->data, packet->data + packet->size);
    const PacketInfo info = Inspector(Codec::kH264, 0).inspect(bytes);
    coded_.map.packets.push_back({.picture = {static_cast<std::int32_t>(packet->pts)},
                                  .key = info.entry,
                                  .disposable = !info.reference && !info.essential});
    meter_->decode(packet.get());
  }
  if (status != AVERROR(EAGAIN) && status != AVERROR_EOF) check(status);
}

CodedStrip StripEncoder::finish() {
  const libav::Log::Capture capture(log_);
  send(nullptr);
  meter_->decode(nullptr);
  coded_.map.strip.psnr = meter_->psnr();
  coded_.least_coding_psnr = meter_->least_coding_psnr();
  return std::move(coded_);
}

}  // namespace frameloom::layout
