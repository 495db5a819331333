// Sampling along axes that are not the source's, for one pixel. Shared by host and CUDA code.
#pragma once

#include "base/surface.h"
#include "transform/color_math.h"

namespace frameloom {

/// The triangle, or the Keys cubic with a = -0.5: the filters of Pillow and antialiased torch.
template <class Real>
FRAMELOOM_ANYWHERE Real filter_weight(bool cubic, Real distance) {
  const Real x = distance < 0 ? -distance : distance;
  if (!cubic) return x < 1 ? 1 - x : 0;
  // The outer piece, and what the inner one adds to it, so that a GPU takes no branch.
  const Real outer = x < 2 ? 2 - x : 0, inner = x < 1 ? 1 - x : 0;
  return Real(0.5) * (1 - x) * outer * outer + inner * inner * (2 * x - 1);
}

/// One of the stored picture's axes under a warp.
struct WarpAxis {
  /// Pixel (x, y) of the picture's part of the output is centred at origin + x per_x + y per_y.
  float origin = 0, per_x = 0, per_y = 0;
  /// Outputs whose centres lie outside this are filled.
  float low = 0, high = 0;
  /// The pixels that the filter may read.
  int begin = 0, end = 0;

  /// Rounded once, so that every device agrees on which outputs are filled.
  FRAMELOOM_ANYWHERE float center(int x, int y) const {
    return fmaf(static_cast<float>(x), per_x, fmaf(static_cast<float>(y), per_y, origin));
  }
  FRAMELOOM_ANYWHERE bool covers(float at) const { return at >= low && at < high; }
  bool operator==(const WarpAxis&) const = default;
};

/// The filter along one axis of one plane, as wide as an output pixel is there.
struct WarpFilter {
  WarpFilter() = default;
  WarpFilter(const WarpAxis& axis, int shift, bool cubic)
      : scale(1.F / static_cast<float>(1 << shift)),
        begin(axis.begin >> shift),
        last((axis.end - 1) >> shift) {
    const float widening = fmaxf(1, hypotf(axis.per_x, axis.per_y) * scale);
    narrowing = 1 / widening;
    radius = widening * (cubic ? 2.F : 1.F);
  }

  /// The first and last sample for a centre in the plane's own coordinates.
  FRAMELOOM_ANYWHERE int first_for(float center) const { return inside(center - radius + 0.5F); }
  FRAMELOOM_ANYWHERE int last_for(float center) const { return inside(center + radius - 0.5F); }
  FRAMELOOM_ANYWHERE float weight(bool cubic, int sample, float center) const {
    return filter_weight(cubic, (static_cast<float>(sample) + 0.5F - center) * narrowing);
  }
  FRAMELOOM_ANYWHERE int inside(float at) const {
    const int sample = static_cast<int>(at);
    return sample < begin ? begin : sample > last ? last : sample;
  }

  float scale = 1, narrowing = 1, radius = 1;
  int begin = 0, last = 0;
};

struct Warp {
  WarpAxis x, y;
  bool operator==(const Warp&) const = default;
};

/// A warp for pictures of one format, with filters for luma and for chroma.
struct WarpPass {
  WarpPass() = default;
  WarpPass(const Warp& geometry, const PictureFormat& format, bool is_cubic)
      : warp(geometry),
        x{{warp.x, 0, is_cubic}, {warp.x, format.chroma_shift_x, is_cubic}},
        y{{warp.y, 0, is_cubic}, {warp.y, format.chroma_shift_y, is_cubic}},
        cubic(is_cubic) {}

  /// A plane's value around a point of the stored picture.
  template <class Sample>
  FRAMELOOM_ANYWHERE float filter(const Plane& plane, bool chroma, float at_x, float at_y) const {
    const WarpFilter& across = x[chroma];
    const WarpFilter& down = y[chroma];
    at_x *= across.scale, at_y *= down.scale;
    float sum = 0, weights = 0;
    for (int row = down.first_for(at_y); row <= down.last_for(at_y); ++row) {
      const auto* samples = reinterpret_cast<const Sample*>(plane.data + row * plane.stride);
      const float row_weight = down.weight(cubic, row, at_y);
      for (int column = across.first_for(at_x); column <= across.last_for(at_x); ++column) {
        const float weight = row_weight * across.weight(cubic, column, at_x);
        sum +=
            weight * static_cast<float>(samples[static_cast<std::ptrdiff_t>(column) * plane.step]);
        weights += weight;
      }
    }
    return sum / weights;
  }

  /// Returns whether the pixel has any picture.
  template <class Sample>
  FRAMELOOM_ANYWHERE bool sample(const Plane* planes, int count, int column, int row,
                                 float (&coded)[3]) const {
    const float at_x = warp.x.center(column, row);
    const float at_y = warp.y.center(column, row);
    if (!warp.x.covers(at_x) || !warp.y.covers(at_y)) return false;
    for (int i = 0; i < count; ++i) coded[i] = filter<Sample>(planes[i], i > 0, at_x, at_y);
    return true;
  }

  Warp warp;
  WarpFilter x[2], y[2];
  bool cubic = false;
};

}  // namespace frameloom
