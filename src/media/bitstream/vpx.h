#pragma once

#include <optional>
#include <vector>

#include "base/units.h"
#include "media/bitstream/codec.h"

namespace frameloom {

PacketInfo inspect_vp8(ByteView packet);
/// What one frame of a VP9 packet does with the eight reference slots.
struct Vp9Frame {
  /// The slot whose picture it shows again, in which case it codes none.
  std::optional<int> shows_slot;
  bool shown = true;
  int refreshed_slots = 0;
  /// Set for a key frame.
  std::optional<SequenceInfo> sequence;
};
/// None if the packet is not VP9.
std::vector<Vp9Frame> vp9_frames(ByteView packet);

/// A key frame also fills `sequence`. No VP9 packet is reported as droppable: even one that
/// refreshes no reference changes the probabilities and motion vectors that the next one uses.
PacketInfo inspect_vp9(ByteView packet, std::optional<SequenceInfo>& sequence);

}  // namespace frameloom
