#pragma once

#include <array>

namespace frameloom {

/// An affine map of RGB from 0 to 1, into which all colour steps fold.
struct ColorAdjust {
  std::array<std::array<double, 4>, 3> rows{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

  static ColorAdjust brightness(double factor);
  static ColorAdjust contrast(double factor);
  static ColorAdjust saturation(double factor);
  /// Red goes towards yellow, and brightness stays.
  static ColorAdjust hue(double turns);

  ColorAdjust then(const ColorAdjust& next) const;
  bool operator==(const ColorAdjust&) const = default;
};

}  // namespace frameloom
