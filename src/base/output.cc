#include "frameloom/output.h"

#include "base/names.h"

namespace frameloom {
namespace {

const Names<DecoderChoice> kDecoderChoices{{"auto", DecoderChoice::kAuto},
                                           {"software", DecoderChoice::kSoftware},
                                           {"hybrid", DecoderChoice::kHybrid}};

}  // namespace

ChannelOrder parse_channel_order(std::string_view name) {
  return value_named<ChannelOrder>({{"channels_first", ChannelOrder::kFirst},
                                    {"channels_last", ChannelOrder::kLast},
                                    {"nchw", ChannelOrder::kFirst},
                                    {"nhwc", ChannelOrder::kLast}},
                                   "layout", name);
}

DecoderChoice parse_decoder_choice(std::string_view name) {
  return value_named(kDecoderChoices, "decoder", name);
}

std::string_view to_string(DecoderChoice choice) { return name_of(kDecoderChoices, choice); }

Stats& Stats::operator+=(const Stats& other) {
  frames_decoded += other.frames_decoded;
  frames_dropped += other.frames_dropped;
  bytes_read += other.bytes_read;
  requests += other.requests;
  runs += other.runs;
  nvdec_frames += other.nvdec_frames;
  decoders_created += other.decoders_created;
  decoders_reconfigured += other.decoders_reconfigured;
  layout_samples += other.layout_samples;
  if (layout_fault.empty()) layout_fault = other.layout_fault;
  if (fallback.empty()) fallback = other.fallback;
  if (other.decoder.empty() || other.decoder == decoder) return *this;
  const std::string both = std::exchange(decoder, {}) + other.decoder;
  for (const char* name : {"nvdec", "nvjpeg", "libavcodec", "libjpeg-turbo", "shards"}) {
    if (both.find(name) != both.npos) decoder.append(decoder.empty() ? "" : "+").append(name);
  }
  return *this;
}

}  // namespace frameloom
