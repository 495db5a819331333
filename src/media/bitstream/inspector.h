#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/units.h"
#include "media/bitstream/av1.h"
#include "media/bitstream/codec.h"

namespace frameloom {

/// Reads the headers of one stream's packets, in decode order, whatever the codec.
class Inspector {
 public:
  /// `nal_length_size` is as for split_nal_units.
  Inspector(Codec codec, int nal_length_size) : codec_(codec), nal_length_size_(nal_length_size) {}

  /// Takes in parameter sets that were stored apart from the packets, with start codes.
  void learn(ByteView parameter_sets);
  /// For Codec::kOther every packet is an entry: only the container knows better.
  PacketInfo inspect(ByteView packet);

  /// From the latest sequence header. Never set for HEVC, VP8 and Codec::kOther.
  const std::optional<SequenceInfo>& sequence() const { return sequence_; }
  /// The highest temporal layer that the stream may use.
  int top_layer() const { return top_layer_; }

  /// Makes a decoder's input of the packet last inspected, which must still be alive. H.264 and
  /// HEVC get start codes and `parameter_sets` in front. Nothing if the framing is broken.
  std::optional<ByteView> elementary_unit(ByteView parameter_sets);
  /// The NAL units of the packet last inspected.
  std::span<const ByteView> units() const { return units_; }

 private:
  void read_sequence_headers();

  Codec codec_;
  int nal_length_size_;
  std::optional<SequenceInfo> sequence_;
  int top_layer_ = 0;
  Av1Inspector av1_;
  ByteView packet_;
  bool well_framed_ = true;
  std::vector<ByteView> units_;
  Bytes rewritten_;
};

}  // namespace frameloom
