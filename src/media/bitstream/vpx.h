#pragma once

#include <optional>

#include "base/units.h"
#include "media/bitstream/codec.h"

namespace frameloom {

PacketInfo inspect_vp8(ByteView packet);
/// A key frame also fills `sequence`. No VP9 packet is reported as droppable: even one that
/// refreshes no reference changes the probabilities and motion vectors that the next one uses.
PacketInfo inspect_vp9(ByteView packet, std::optional<SequenceInfo>& sequence);

}  // namespace frameloom
