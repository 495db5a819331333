#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "frameloom/geometry.h"

namespace frameloom {

/// The pixels of a row of `masks`, as 0 or 1 in row order: the union of its polygons, each a list
/// of x and y in turn, and its COCO run-length text. They equal those that pycocotools gives.
std::vector<std::uint8_t> mask_pixels(const std::vector<std::vector<double>>& polygons,
                                      std::string_view rle, Size size);

}  // namespace frameloom
