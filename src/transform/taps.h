#pragma once

#include <cstdint>
#include <vector>

#include "transform/mapping.h"

namespace frameloom {

/// A resampling filter along one axis. Output i is the sum over k < width of
/// weights[i * width + k] * source[starts[i] + k], which never reads outside the plane.
struct Taps {
  /// The tables repeat their last output up to a multiple of this, for vector code.
  static constexpr int kPadding = 8;

  int count = 0;
  int width = 0;
  /// The source samples that any output reads.
  int begin = 0;
  int end = 0;
  std::vector<std::int32_t> starts;
  std::vector<float> weights;
};

/// The filter for a plane that is subsampled by 2^shift. Each subsampled value stands for the
/// pixels that it covers, as in FFmpeg's default conversion, so filtering the planes one by one
/// equals filtering the full-size picture.
Taps make_taps(const AxisMap& axis, Interpolation interpolation, int shift);

}  // namespace frameloom
