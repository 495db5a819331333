#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "frameloom/color.h"
#include "frameloom/geometry.h"

namespace frameloom {

/// Keeps a box, which must lie inside the picture.
struct Crop {
  Box box;
};
/// Keeps `size` pixels in the middle.
struct CenterCrop {
  Size size;
};
/// Keeps the largest centred box whose width over height is `ratio`.
struct AspectCrop {
  double ratio = 1;
};
/// Keeps a random box and resizes it. The box's share of the area is drawn evenly from `scale`, and
/// the logarithm of its width over height from that of `ratio`.
struct RandomResizedCrop {
  Size size;
  std::array<double, 2> scale{0.08, 1};
  std::array<double, 2> ratio{3 / 4., 4 / 3.};
};
struct Resize {
  Size size;
};
/// Scales the shorter side to `length`, keeping the aspect ratio.
struct ResizeShortSide {
  int length = 0;
};
/// Mirrors left to right (`x`) and top to bottom (`y`) with these probabilities, drawn once for
/// each sample.
struct Flip {
  double x = 0;
  double y = 0;
};

using Step =
    std::variant<Crop, CenterCrop, AspectCrop, RandomResizedCrop, Resize, ResizeShortSide, Flip>;

/// Both filters are antialiased.
enum class Interpolation : std::uint8_t { kBilinear, kBicubic };
Interpolation parse_interpolation(std::string_view name);

/// (value - mean) / std for each of R, G and B, on values from 0 to 1.
struct Normalize {
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> std{1, 1, 1};

  /// "imagenet" or "clip".
  static Normalize named(std::string_view name);
};

/// Everything between a decoded picture and its values. The steps fold into one sampling pass.
struct Transform {
  std::vector<Step> steps;
  Interpolation interpolation = Interpolation::kBilinear;
  std::optional<Normalize> normalize;
  /// Seeds the random steps; without it the loader's seed does.
  std::optional<std::uint64_t> seed;
  /// When specified, these replace the file's tags.
  Matrix matrix = Matrix::kUnspecified;
  Range range = Range::kUnspecified;
  /// Returns the coded values of PQ and HLG video instead of tone-mapping them.
  bool keep_hdr = false;

  /// Throws std::invalid_argument for a step that fits no picture.
  void validate() const;
};

}  // namespace frameloom
