// Affine maps of the plane, and boxes under them.
#pragma once

#include <algorithm>
#include <array>

#include "frameloom/geometry.h"

namespace frameloom {

struct Point {
  double x = 0, y = 0;
};

inline Box box_of(Size size) {
  return {0, 0, static_cast<double>(size.width), static_cast<double>(size.height)};
}
/// Its sides cross if the two do not meet.
inline Box intersection(const Box& a, const Box& b) {
  return {std::max(a.x1, b.x1), std::max(a.y1, b.y1), std::min(a.x2, b.x2), std::min(a.y2, b.y2)};
}
inline Box hull(const Box& a, const Box& b) {
  return {std::min(a.x1, b.x1), std::min(a.y1, b.y1), std::max(a.x2, b.x2), std::max(a.y2, b.y2)};
}
inline double area(const Box& box) {
  return std::max(0.0, box.x2 - box.x1) * std::max(0.0, box.y2 - box.y1);
}
inline bool contains(const Box& box, Point at) {
  return at.x >= box.x1 && at.x <= box.x2 && at.y >= box.y1 && at.y <= box.y2;
}

/// (x, y) goes to (xx x + xy y + x0, yx x + yy y + y0).
struct PlaneMap {
  double xx = 1, xy = 0, x0 = 0;
  double yx = 0, yy = 1, y0 = 0;

  static PlaneMap shift(double x, double y) { return {1, 0, x, 0, 1, y}; }
  static PlaneMap scale(double x, double y) { return {x, 0, 0, 0, y, 0}; }
  /// From a stored picture to the shown one, whose size is `shown`.
  static PlaneMap orient(Orientation turn, Size shown) {
    const PlaneMap flips{turn.flip_x ? -1.0 : 1,          0,
                         turn.flip_x ? shown.width : 0.0, 0,
                         turn.flip_y ? -1.0 : 1,          turn.flip_y ? shown.height : 0.0};
    return turn.transpose ? PlaneMap{0, 1, 0, 1, 0, 0}.then(flips) : flips;
  }

  Point operator()(Point at) const {
    return {xx * at.x + xy * at.y + x0, yx * at.x + yy * at.y + y0};
  }
  /// The upright box around its corners.
  Box operator()(const Box& box) const {
    const auto across = [&](Point a, Point b) {
      const Point from = (*this)(a), to = (*this)(b);
      return hull({from.x, from.y, from.x, from.y}, {to.x, to.y, to.x, to.y});
    };
    return hull(across({box.x1, box.y1}, {box.x2, box.y2}),
                across({box.x1, box.y2}, {box.x2, box.y1}));
  }
  /// Negative if it mirrors.
  double determinant() const { return xx * yy - xy * yx; }
  PlaneMap inverse() const {
    const double d = determinant();
    return {yy / d, -xy / d, (xy * y0 - yy * x0) / d, -yx / d, xx / d, (yx * x0 - xx * y0) / d};
  }
  PlaneMap then(const PlaneMap& next) const {
    const Point origin = next(Point{x0, y0});
    return {next.xx * xx + next.xy * yx, next.xx * xy + next.xy * yy, origin.x,
            next.yx * xx + next.yy * yx, next.yx * xy + next.yy * yy, origin.y};
  }
};

}  // namespace frameloom
