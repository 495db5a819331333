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

/// How a plane has fewer samples than its picture has pixels, along one axis.
struct Subsampling {
  int shift = 0;
  /// With a shift of 1, each pixel is 3/4 of its own sample and 1/4 of the nearer neighbour.
  /// Otherwise it is its own sample, as in FFmpeg's default conversion.
  bool smooth = false;
  int samples = 0;
};

/// The upsampling is folded in, so filtering the planes one by one equals filtering the picture.
Taps make_taps(const AxisMap& axis, Interpolation interpolation, Subsampling plane = {});

struct Extent {
  int begin = 0;
  int end = 0;
};
/// Covers the pixels that the axis's filter reads.
Extent pixels_read(const AxisMap& axis, Interpolation interpolation);

}  // namespace frameloom
