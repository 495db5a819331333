#pragma once

namespace frameloom {

struct Size {
  int height = 0;
  int width = 0;
  bool operator==(const Size&) const = default;
};

/// Continuous pixels; (0, 0) is the top-left corner of the picture as shown.
struct Box {
  double x1 = 0, y1 = 0, x2 = 0, y2 = 0;
};

/// Takes a stored picture to the shown one: first the transposition, then the flips.
struct Orientation {
  bool transpose = false;
  bool flip_x = false;
  bool flip_y = false;

  /// The shown size of a stored size, and the reverse.
  Size apply(Size size) const { return transpose ? Size{size.width, size.height} : size; }
  /// Clockwise degrees, applied after the left-right mirroring of `mirrored()`.
  int rotation() const { return transpose ? (flip_x ? 90 : 270) : (flip_y ? 180 : 0); }
  bool mirrored() const { return transpose != (flip_x != flip_y); }
  bool operator==(const Orientation&) const = default;
};

}  // namespace frameloom
