#pragma once

#include <type_traits>

#include "base/surface.h"
#include "frameloom/first_layer.h"
#include "transform/axis_filter.h"

namespace frameloom {

/// How one picture in a buffer becomes one frame of a result. It has no pointers and no tables, so
/// a GPU can read a copy of its bytes.
struct FramePass {
  FramePass(const PictureFormat& picture, const PlaneLayouts& layouts, const Mapping& geometry,
            const ColorPipeline& pipeline, std::int64_t place)
      : format(picture),
        planes(layouts),
        mapping(geometry),
        color(pipeline),
        slot(place),
        warps(mapping.warp.has_value()),
        kind(classified()) {
    if (mapping.warp) {
      warp = {*mapping.warp, format, mapping.interpolation == Interpolation::kBicubic};
    } else if (!mapping.is_blank()) {
      x = {mapping.x, mapping.interpolation};
      y = {mapping.y, mapping.interpolation};
    }
  }

  PictureFormat format;
  PlaneLayouts planes;
  Mapping mapping;
  ColorPipeline color;
  /// The frame's position in the result.
  std::int64_t slot;
  bool warps;
  SourceKind kind;
  /// Has a GPU filter in float32 even for a result of 16 bits.
  bool exact = false;
  AxisFilter x, y;
  WarpPass warp;

 private:
  SourceKind classified() const {
    if (format.bit_depth != 8 || format.chroma_shift_x != 1 || format.chroma_shift_y != 1 ||
        format.grey || format.smooth_chroma || warps || !color.linear())
      return SourceKind::kAny;
    const auto keeps = [](const AxisMap& axis, int alignment) {
      return axis.span == axis.count && std::fmod(axis.origin, alignment) == 0 &&
             axis.count % alignment == 0;
    };
    // Each 8 outputs are then one aligned load of each plane.
    return !mapping.transpose && mapping.content == mapping.canvas && keeps(mapping.x, 8) &&
                   keeps(mapping.y, 1)
               ? SourceKind::kUnscaled
               : SourceKind::kUsual;
  }
};
static_assert(std::is_trivially_copyable_v<FramePass>);

}  // namespace frameloom
