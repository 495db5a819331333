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
    if (mapping.warp)
      warp = {*mapping.warp, format, mapping.interpolation == Interpolation::kBicubic};
    if (mapping.warp || mapping.is_blank()) return;
    const Size chroma = format.chroma_size();
    const Subsampling across{format.chroma_shift_x, format.smooth_chroma, chroma.width};
    const Subsampling down{format.chroma_shift_y, format.smooth_chroma, chroma.height};
    x[0] = make_taps(mapping.x, mapping.interpolation);
    y[0] = make_taps(mapping.y, mapping.interpolation);
    x[1] = across.shift == 0 || format.grey ? x[0]
                                            : make_taps(mapping.x, mapping.interpolation, across);
    y[1] =
        down.shift == 0 || format.grey ? y[0] : make_taps(mapping.y, mapping.interpolation, down);
  }

  /// The distances in elements between the channels of a pixel, and between pixels.
  std::int64_t channel_stride() const {
    return layout == ChannelOrder::kLast
               ? 1
               : std::int64_t{mapping.canvas.height} * mapping.canvas.width;
  }
  int pixel_stride() const { return layout == ChannelOrder::kLast ? 3 : 1; }
  /// The place in a frame, in pixels, of the picture's pixel (x, y).
  std::int64_t pixel_at(std::int64_t column, std::int64_t row) const {
    return (mapping.top + row) * mapping.canvas.width + mapping.left + column;
  }

  Mapping mapping;
  /// Used instead of the taps if the mapping has a warp.
  WarpPass warp;
  /// For luma and for chroma.
  std::array<Taps, 2> x;
  std::array<Taps, 2> y;
  ColorPipeline color;
  DType dtype;
  ChannelOrder layout;
};

}  // namespace frameloom
