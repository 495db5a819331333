#pragma once

#include <optional>

#include "base/units.h"
#include "media/bitstream/bit_reader.h"
#include "media/bitstream/codec.h"

namespace frameloom {

/// Reads AV1 temporal units in decode order, remembering the latest sequence header.
class Av1Inspector {
 public:
  PacketInfo inspect(ByteView packet);
  const std::optional<SequenceInfo>& sequence() const { return sequence_; }

 private:
  /// What the layout of a frame header depends on.
  struct Layout {
    bool still_picture = false;
    /// Timing fields that we do not step over; such streams keep all their frames.
    bool has_decoder_model = false;
    int frame_id_bits = 0;
    int order_hint_bits = 0;
    int screen_content_tools = 2;  ///< 2 if each frame says.
    int integer_motion = 2;        ///< Likewise.
  };
  struct Frame {
    bool shown_key = false;
    bool refreshes = true;
  };

  void read_sequence_header(BitReader bits);
  void skip_operating_points(BitReader& bits);
  void read_coding_tools(BitReader& bits);
  Frame read_frame_header(BitReader bits) const;

  std::optional<SequenceInfo> sequence_;
  Layout layout_;
};

}  // namespace frameloom
