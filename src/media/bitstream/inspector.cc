#include "media/bitstream/inspector.h"

#include <algorithm>

#include "media/bitstream/h26x.h"
#include "media/bitstream/nal.h"
#include "media/bitstream/vpx.h"

namespace frameloom {

void Inspector::read_sequence_headers() {
  for (const ByteView unit : units_) {
    if (!is_sequence_parameter_set(codec_, unit)) continue;
    if (codec_ == Codec::kH264) sequence_ = parse_h264_sps(unit);
    if (codec_ == Codec::kHevc) top_layer_ = std::max(top_layer_, hevc_top_layer(unit));
  }
}

void Inspector::learn(ByteView parameter_sets) {
  split_nal_units(parameter_sets, 0, units_);
  read_sequence_headers();
}

PacketInfo Inspector::inspect(ByteView packet) {
  packet_ = packet;
  if (uses_nal_units(codec_)) {
    well_framed_ = split_nal_units(packet, nal_length_size_, units_);
    if (!well_framed_) return {};
    read_sequence_headers();
    return codec_ == Codec::kH264 ? inspect_h264(units_) : inspect_hevc(units_);
  }
  if (codec_ == Codec::kVp8) return inspect_vp8(packet);
  if (codec_ == Codec::kVp9) return inspect_vp9(packet, sequence_);
  if (codec_ != Codec::kAv1) return {.entry = true};
  const PacketInfo info = av1_.inspect(packet);
  sequence_ = av1_.sequence();
  return info;
}

std::optional<ByteView> Inspector::elementary_unit(ByteView parameter_sets) {
  if (!uses_nal_units(codec_)) return packet_;
  if (!well_framed_) return std::nullopt;
  rewritten_.assign(parameter_sets.begin(), parameter_sets.end());
  for (const ByteView unit : units_) {
    // A delimiter after the parameter sets would end the access unit before it began.
    if (!is_access_unit_delimiter(codec_, unit)) append_with_start_code(unit, rewritten_);
  }
  if (rewritten_.empty()) return std::nullopt;
  return rewritten_;
}

}  // namespace frameloom
