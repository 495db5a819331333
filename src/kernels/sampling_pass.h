#pragma once

#include <array>

#include "base/surface.h"
#include "frameloom/output.h"
#include "transform/color_math.h"
#include "transform/taps.h"

namespace frameloom {

/// Everything that a kernel needs to turn surfaces of one format into frames of a tensor: it
/// filters each plane, converts colour, normalizes, casts and packs, with no picture in between.
struct SamplingPass {
  SamplingPass(const Mapping& geometry, const PictureFormat& format, const ColorPipeline& pipeline,
               DType type, ChannelOrder order)
      : mapping(geometry), color(pipeline), dtype(type), layout(order) {
    for (int chroma = 0; chroma < 2; ++chroma) {
      x[chroma] = make_taps(mapping.x, mapping.interpolation, chroma * format.chroma_shift_x);
      y[chroma] = make_taps(mapping.y, mapping.interpolation, chroma * format.chroma_shift_y);
    }
  }

  /// The distances in elements between the channels of a pixel, and between pixels.
  std::int64_t channel_stride() const {
    return layout == ChannelOrder::kLast ? 1 : std::int64_t{mapping.x.count} * mapping.y.count;
  }
  int pixel_stride() const { return layout == ChannelOrder::kLast ? 3 : 1; }

  Mapping mapping;
  /// For luma and for chroma.
  std::array<Taps, 2> x;
  std::array<Taps, 2> y;
  ColorPipeline color;
  DType dtype;
  ChannelOrder layout;
};

}  // namespace frameloom
