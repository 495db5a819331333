// Which pixels an output reads along one axis. Shared by host and CUDA code.
#pragma once

#include <algorithm>

#include "transform/mapping.h"

namespace frameloom {

/// Where one output's weights fall. The outermost may be zero.
struct Footprint {
  double center = 0;
  int first = 0;
  int last = 0;
};

struct AxisFilter {
  AxisFilter() = default;
  AxisFilter(const AxisMap& axis, Interpolation interpolation)
      : origin(axis.origin),
        step(axis.span / axis.count),
        narrowing(1 / std::max(1.0, std::abs(step))),
        radius(std::max(1.0, std::abs(step)) * (interpolation == Interpolation::kBilinear ? 1 : 2)),
        lowest(axis.window_begin),
        highest(axis.window_end - 1) {}

  FRAMELOOM_ANYWHERE Footprint footprint(int output) const {
    const double center = origin + (output + 0.5) * step;
    return {center, inside(center - radius + 0.5), inside(center + radius - 0.5)};
  }
  FRAMELOOM_ANYWHERE int inside(double at) const {
    const int pixel = static_cast<int>(at);
    return pixel < lowest ? lowest : pixel > highest ? highest : pixel;
  }

  double origin = 0;
  double step = 1;
  /// Takes a distance in pixels to the argument of filter_weight().
  double narrowing = 1;
  double radius = 1;
  int lowest = 0;
  int highest = 0;
};

}  // namespace frameloom
