#include "transform/mapping.h"

#include <algorithm>
#include <cmath>

#include "transform/stored_axis.h"

namespace frameloom {
namespace {

AxisMap within(const AxisMap& axis, const StoredAxis& stored) {
  const auto offset = static_cast<double>(stored.offset);
  const auto moved = [&](int pixel) {
    return (pixel - offset) * stored.content / static_cast<double>(stored.region);
  };
  const int begin = std::clamp(static_cast<int>(moved(axis.window_begin)), 0, stored.content - 1);
  const int end =
      std::clamp(static_cast<int>(std::ceil(moved(axis.window_end))), begin + 1, stored.content);
  return {(axis.origin - offset) * stored.scale(), axis.span * stored.scale(), axis.count, begin,
          end};
}

WarpAxis within(const WarpAxis& axis, const StoredAxis& stored, const AxisMap& read) {
  const auto factor = static_cast<float>(stored.scale());
  const auto moved = [&](float at) { return (at - static_cast<float>(stored.offset)) * factor; };
  return {moved(axis.origin), axis.per_x * factor, axis.per_y * factor, moved(axis.low),
          moved(axis.high),   read.window_begin,   read.window_end};
}

StoredAxis reduced(int shift, int offset, int length) {
  return {std::int64_t{offset} << shift, std::int64_t{length} << shift, length};
}

}  // namespace

Mapping within(Mapping mapping, const StoredAxis& x, const StoredAxis& y) {
  if (mapping.is_blank()) return mapping;
  mapping.x = within(mapping.x, x);
  mapping.y = within(mapping.y, y);
  if (mapping.warp)
    mapping.warp = {within(mapping.warp->x, x, mapping.x), within(mapping.warp->y, y, mapping.y)};
  return mapping;
}

AxisMap within(const AxisMap& axis, int shift, int offset, int length) {
  return within(axis, reduced(shift, offset, length));
}

Mapping within(Mapping mapping, int shift, int left, int top, Size size) {
  return within(mapping, reduced(shift, left, size.width), reduced(shift, top, size.height));
}

}  // namespace frameloom
