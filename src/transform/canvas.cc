#include "transform/canvas.h"

#include <cmath>

namespace frameloom {
namespace {

/// Far above any size that a result may have, so that such a one is refused and does not overflow.
constexpr double kLargest = 1 << 24;

int clamped(double value, int low, int high) {
  return static_cast<int>(std::clamp<double>(value, low, high));
}

void flip_source(AxisMap& axis, int length) {
  axis = {length - axis.origin, -axis.span, axis.count, length - axis.window_end,
          length - axis.window_begin};
}

}  // namespace

void Canvas::Axis::narrow(double from, double to, bool hides) {
  const double step = map.span / map.count;
  map.origin += from * step;
  map.span = (to - from) * step;
  map.count = static_cast<int>(std::clamp(std::round(to - from), 1.0, kLargest));
  const double least = std::min(map.origin, map.origin + map.span);
  const double most = least + std::abs(map.span);
  low = std::max(low, least);
  high = std::min(high, most);
  if (!hides) return;
  map.window_begin = clamped(least, map.window_begin, map.window_end - 1);
  map.window_end = clamped(std::ceil(most), map.window_begin + 1, map.window_end);
}

int Canvas::Axis::trim() {
  const double step = map.span / map.count;
  const auto edge = [&](double at) {
    return clamped(std::round((at - map.origin) / step), 0, map.count);
  };
  const int first = edge(step > 0 ? low : high);
  const int count = low < high ? edge(step > 0 ? high : low) - first : 0;
  if (count != map.count)
    map = {map.origin + first * step, count * step, count, map.window_begin, map.window_end};
  return first;
}

void Canvas::crop(const Box& box) {
  x_.narrow(box.x1, box.x2, !resized_);
  y_.narrow(box.y1, box.y2, !resized_);
}

void Canvas::resize(Size size) {
  x_.map.count = size.width;
  y_.map.count = size.height;
  resized_ = true;
}

void Canvas::turn() {
  std::swap(x_, y_);
  y_.flip();
  turned_ = !turned_;
}

PlaneMap Canvas::to_source() const {
  const PlaneMap along{
      x_.map.span / x_.map.count, 0, x_.map.origin, 0, y_.map.span / y_.map.count, y_.map.origin};
  return turned_ ? along.then({0, 1, 0, 1, 0, 0}) : along;
}

Box Canvas::seen() const {
  return {along_source_x().low, along_source_y().low, along_source_x().high, along_source_y().high};
}

Box Canvas::window() const {
  const AxisMap& x = along_source_x().map;
  const AxisMap& y = along_source_y().map;
  return {1.0 * x.window_begin, 1.0 * y.window_begin, 1.0 * x.window_end, 1.0 * y.window_end};
}

Mapping Canvas::mapping(Orientation orientation, Size shown) const {
  Canvas trimmed = *this;
  Mapping mapping{.transpose = turned_ != orientation.transpose, .canvas = size()};
  mapping.left = trimmed.x_.trim();
  mapping.top = trimmed.y_.trim();
  mapping.content = trimmed.size();
  if (mapping.content.height == 0 || mapping.content.width == 0) return {.canvas = size()};
  mapping.x = trimmed.along_source_x().map;
  mapping.y = trimmed.along_source_y().map;
  if (orientation.flip_x) flip_source(mapping.x, shown.width);
  if (orientation.flip_y) flip_source(mapping.y, shown.height);
  if (orientation.transpose) std::swap(mapping.x, mapping.y);
  return mapping;
}

}  // namespace frameloom
