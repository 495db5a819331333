// What a kernel needs to know of a transform's geometry.
#pragma once

#include <optional>

#include "frameloom/geometry.h"
#include "frameloom/transform.h"
#include "transform/color_adjust.h"
#include "transform/warp_math.h"

namespace frameloom {

/// `count` output pixels spread evenly over the source from `origin` to `origin + span`. A negative
/// span is a flip.
struct AxisMap {
  double origin = 0;
  double span = 0;
  int count = 0;
  /// The source pixels that the filter may read: a crop before any resize hides the rest.
  int window_begin = 0;
  int window_end = 0;

  bool operator==(const AxisMap&) const = default;
};

/// A whole transform for one picture, along the axes of the picture as stored.
struct Mapping {
  /// With a warp, these only bound what it reads, at its density.
  AxisMap x;
  AxisMap y;
  /// The stored x axis runs down the output.
  bool transpose = false;
  Interpolation interpolation = Interpolation::kBilinear;
  /// The output, and the part of it that has picture, which may be empty. The rest is filled.
  Size canvas;
  Size content;
  int left = 0;
  int top = 0;
  std::optional<Warp> warp;
  ColorAdjust adjust;

  bool is_blank() const { return content.height == 0; }
  bool operator==(const Mapping&) const = default;
};

/// The same axis for `length` pixels from `offset` of a picture that is 2^shift times smaller.
AxisMap within(const AxisMap& axis, int shift, int offset, int length);
Mapping within(Mapping mapping, int shift, int left, int top, Size size);

}  // namespace frameloom
