#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "frameloom/geometry.h"

namespace frameloom {

using Rgb = std::array<std::uint8_t, 3>;

struct Image {
  explicit Image(Size extent)
      : size(extent), pixels(std::size_t{1} * extent.height * extent.width) {}

  Rgb& at(int x, int y) { return pixels[std::size_t{1} * y * size.width + x]; }

  const Rgb& at(int x, int y) const { return pixels[std::size_t{1} * y * size.width + x]; }

  Size size;
  std::vector<Rgb> pixels;
};

}  // namespace frameloom
