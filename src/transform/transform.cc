#include "frameloom/transform.h"

#include <cmath>

#include "base/input_limits.h"
#include "base/names.h"
#include "base/require.h"

namespace frameloom {
namespace {

void check_side(int side) {
  require(side >= 1 && side <= kMaxSide, "a size must be between 1 and 16384 pixels");
}

void check(Size size) {
  check_side(size.height);
  check_side(size.width);
}

void check(const Crop& crop) {
  const Box& box = crop.box;
  require(box.x1 >= 0 && box.y1 >= 0 && box.x2 > box.x1 && box.y2 > box.y1,
          "a crop is (x1, y1, x2, y2) with 0 <= x1 < x2 and 0 <= y1 < y2");
}
void check(const CenterCrop& crop) { check(crop.size); }
void check(const AspectCrop& crop) {
  require(crop.ratio > 0 && std::isfinite(crop.ratio), "an aspect ratio must be positive");
}
void check(const RandomResizedCrop& crop) {
  check(crop.size);
  for (const auto& [low, high] : {crop.scale, crop.ratio})
    require(low > 0 && high >= low && std::isfinite(high),
            "scale and ratio are (low, high) with 0 < low <= high");
}
void check(const Resize& resize) { check(resize.size); }
void check(const ResizeShortSide& resize) { check_side(resize.length); }
void check(const Flip& flip) {
  require(flip.x >= 0 && flip.x <= 1 && flip.y >= 0 && flip.y <= 1,
          "a flip's probability must be between 0 and 1");
}

}  // namespace

Interpolation parse_interpolation(std::string_view name) {
  return value_named<Interpolation>(
      {{"bilinear", Interpolation::kBilinear}, {"bicubic", Interpolation::kBicubic}},
      "interpolation", name);
}

Normalize Normalize::named(std::string_view name) {
  return value_named<Normalize>(
      {{"imagenet", {{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}}},
       {"clip", {{0.48145466F, 0.4578275F, 0.40821073F}, {0.26862954F, 0.26130258F, 0.27577711F}}}},
      "normalize", name);
}

void Transform::validate() const {
  for (const Step& step : steps) std::visit([](const auto& one) { check(one); }, step);
  if (!normalize) return;
  for (int c = 0; c < 3; ++c) {
    require(std::isfinite(normalize->mean[c]) && std::isfinite(normalize->std[c]) &&
                normalize->std[c] > 0,
            "normalize needs finite means and positive deviations");
  }
}

}  // namespace frameloom
