#include "transform/mapping.h"

#include <algorithm>

namespace frameloom {
namespace {

WarpAxis within(const WarpAxis& axis, int shift, int offset, const AxisMap& read) {
  const auto scale = static_cast<float>(1 << shift);
  const auto moved = [&](float at) { return at / scale - static_cast<float>(offset); };
  return {moved(axis.origin), axis.per_x / scale, axis.per_y / scale, moved(axis.low),
          moved(axis.high),   read.window_begin,  read.window_end};
}

}  // namespace

AxisMap within(const AxisMap& axis, int shift, int offset, int length) {
  const double scale = 1 << shift;
  return {axis.origin / scale - offset, axis.span / scale, axis.count,
          std::max(0, (axis.window_begin >> shift) - offset),
          std::min(length, -(-axis.window_end >> shift) - offset)};
}

Mapping within(Mapping mapping, int shift, int left, int top, Size size) {
  mapping.x = within(mapping.x, shift, left, size.width);
  mapping.y = within(mapping.y, shift, top, size.height);
  if (mapping.warp)
    mapping.warp = {within(mapping.warp->x, shift, left, mapping.x),
                    within(mapping.warp->y, shift, top, mapping.y)};
  return mapping;
}

}  // namespace frameloom
