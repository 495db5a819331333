// Boxes and masks under a placement.
#pragma once

#include <optional>
#include <span>

#include "transform/fold.h"

namespace frameloom {

struct PlacedBox {
  Box box;
  /// The share of it that is left.
  double visibility = 1;
};
/// Nothing if none of it is seen.
std::optional<PlacedBox> place_box(const Box& box, const Placement& placement);

/// Each is a list of x and y in turn.
using Polygons = std::span<const std::span<const double>>;

/// False only if none of them is seen.
bool may_show(Polygons polygons, const Placement& placement);
/// Sets the pixels of a mask in `output`, which is zero, and returns about what share of it is
/// seen.
double place_mask(Polygons polygons, std::string_view rle, Size source, const Placement& placement,
                  std::span<std::uint8_t> output);
/// The reverse, as COCO's run-length text.
std::string mask_in_source(std::span<const std::uint8_t> pixels, const Placement& placement,
                           Size source);

}  // namespace frameloom
