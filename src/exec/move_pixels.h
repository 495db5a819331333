// Whole-pixel crops, flips and quarter turns of a finished frame, whatever its type.
#pragma once

#include "frameloom/output.h"
#include "transform/mapping.h"

namespace frameloom {

/// Whether such a mapping leaves a frame of this size as it is.
inline bool keeps_in_place(const Mapping& mapping, Size size) {
  return mapping.canvas == size && !mapping.transpose && mapping.x.span > 0 && mapping.y.span > 0;
}

/// Both frames have three channels in this order, of values that are `value_bytes` large.
void move_pixels(const std::uint8_t* from, Size size, const Mapping& mapping,
                 std::size_t value_bytes, ChannelOrder order, std::uint8_t* to);

}  // namespace frameloom
