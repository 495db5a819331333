#pragma once

#include <cstdint>
#include <string>

#include "frameloom/geometry.h"
#include "frameloom/transform.h"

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

/// A whole transform's geometry for one picture, along the axes of the picture as stored.
struct Mapping {
  AxisMap x;
  AxisMap y;
  /// The stored x axis runs down the output.
  bool transpose = false;
  Interpolation interpolation = Interpolation::kBilinear;

  Size output_size() const { return Orientation{transpose}.apply({y.count, x.count}); }
  bool operator==(const Mapping&) const = default;
};

/// Folds the orientation and every step into one mapping. `draws` decides the random steps. Throws
/// std::invalid_argument, naming `source`, if a step does not fit the picture.
Mapping fold(const Transform& transform, Size stored, Orientation orientation, std::uint64_t draws,
             const std::string& source);

/// The same axis for `length` pixels from `offset` of a picture that is 2^shift times smaller.
AxisMap within(const AxisMap& axis, int shift, int offset, int length);

/// The steps in a line of text.
std::string describe(const Transform& transform);

}  // namespace frameloom
