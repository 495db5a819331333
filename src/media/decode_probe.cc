#include "media/decode_probe.h"

#include <algorithm>

#include "base/process.h"
#include "media/bitstream/inspector.h"
#include "media/libav/codec_context.h"
#include "media/libav/pixel_format.h"
#include "media/packet_reader.h"

namespace frameloom {
namespace {

constexpr int kMostDelayedPictures = 15;
constexpr int kPacketsWorthThreads = 256;
constexpr int kMostThreads = 8;

double ratio(AVRational aspect) { return aspect.den > 0 ? av_q2d(aspect) : 0; }

void collect(AVCodecContext& context, const VideoIndex& index, DecodeProbe& probe) {
  const auto frame = libav::own(av_frame_alloc());
  // With threads, an error stands for one packet, and more pictures may follow it.
  for (int errors = 0; errors <= kMostThreads;) {
    const int status = avcodec_receive_frame(&context, frame.get());
    if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return;
    if (status < 0) {
      ++errors;
      continue;
    }
    if (frame->pts < 0 || frame->pts >= index.end_pos().value) continue;
    probe.pictures.push_back({static_cast<std::int32_t>(frame->pts)});
    if (probe.sequence) continue;
    probe.sequence = {libav::picture_format(*frame), ratio(frame->sample_aspect_ratio),
                      context.has_b_frames > 0};
  }
}

}  // namespace

DecodeProbe probe_by_decoding(const VideoIndex& index, DecodePos end, Cancel& cancel) {
  libav::Log log;
  const DecodePos first = index.syncs.front();
  const auto reader = PacketReader::open(index);
  Inspector inspector(index.codec, index.nal_length_size);
  const PacketInfo start = inspector.inspect(reader->get(first, cancel));
  const auto context = libav::open_decoder(index, log, [&](AVCodecContext& unopened) {
    // Only the order matters, not the pixels.
    unopened.skip_loop_filter = AVDISCARD_ALL;
    // Left to guess the depth, the H.264 decoder loses a picture each time it guessed too low.
    if (index.codec == Codec::kH264 && start.entry) unopened.has_b_frames = kMostDelayedPictures;
    // FFmpeg 5 would withhold the pictures that it still holds at the end.
    if (start.opens_gop) unopened.flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
    if (end - first >= kPacketsWorthThreads) {
      unopened.thread_count = std::min(usable_cores(), kMostThreads);
    }
  });
  const libav::Log::Capture capture(log);
  DecodeProbe probe;
  for (DecodePos pos = first; pos < std::min(end, index.end_pos()); ++pos) {
    cancel.check();
    if (index.packet(pos).size == 0) continue;
    inspector.inspect(reader->get(pos, cancel));
    const auto unit = inspector.elementary_unit(index.parameter_sets_due(pos, first));
    if (unit) libav::send_unit(*context, pos, *unit, index.packet(pos).sync, index.palette(pos));
    collect(*context, index, probe);
  }
  avcodec_send_packet(context.get(), nullptr);
  collect(*context, index, probe);
  if (start.opens_gop)
    probe.pictures.erase(probe.pictures.begin(), std::ranges::find(probe.pictures, first));
  return probe;
}

std::optional<SequenceInfo> probe_hevc_parameter_sets(const VideoIndex& index, ByteView sets) {
  libav::Log log;
  const auto context = libav::open_decoder(index, log, [&](AVCodecContext& unopened) {
    libav::set_extradata(unopened, sets);
    unopened.pix_fmt = AV_PIX_FMT_NONE;
  });
  if (context->pix_fmt == AV_PIX_FMT_NONE) return std::nullopt;
  const Color tags = libav::color_from(context->colorspace, context->color_range,
                                       context->color_trc, context->color_primaries);
  return SequenceInfo{
      libav::picture_format(context->pix_fmt, {context->height, context->width}, tags),
      ratio(context->sample_aspect_ratio), context->has_b_frames > 0};
}

}  // namespace frameloom
