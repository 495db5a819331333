// A cartoon street with moving traffic. A seed picks the scene.
#pragma once

#include "picture/image.h"

namespace frameloom::cli {

inline constexpr Size kStreetSize{360, 640};

struct Vehicle {
  std::int64_t track = 0;
  bool is_bus = false;
  /// It may lie outside the picture.
  Box box;
  Rgb color{};
};

std::vector<Vehicle> vehicles_at(std::uint64_t seed, double seconds);
Image draw_street(std::uint64_t seed, double seconds);

}  // namespace frameloom::cli
