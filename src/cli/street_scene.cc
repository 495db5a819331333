#include "cli/street_scene.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"

namespace frameloom::cli {
namespace {

constexpr int kHeight = kStreetSize.height;
constexpr int kWidth = kStreetSize.width;
constexpr int kKerb = 200;
constexpr Rgb kGlass{205, 230, 245};

void fill(Image& image, int left, int top, int width, int height, Rgb color) {
  for (int y = std::max(top, 0); y < std::min(top + height, kHeight); ++y) {
    for (int x = std::max(left, 0); x < std::min(left + width, kWidth); ++x) image.at(x, y) = color;
  }
}

int between(Random& random, int low, int high) {
  return low + static_cast<int>(random.below(high - low));
}

Rgb any_color(Random& random, int low, int high) {
  Rgb color;
  for (std::uint8_t& channel : color) channel = between(random, low, high);
  return color;
}

void draw_houses(Image& image, Random& random) {
  for (int left = 0, width = 0; left < kWidth; left += width + 6) {
    width = 22 * between(random, 2, 5) + 10;
    const int top = between(random, 30, 130);
    fill(image, left, top, width, kKerb - top, any_color(random, 110, 190));
    for (int y = top + 10; y < kKerb - 24; y += 28) {
      for (int x = left + 10; x < left + width - 12; x += 22) fill(image, x, y, 12, 16, kGlass);
    }
  }
}

void draw_vehicle(Image& image, const Vehicle& vehicle) {
  const auto left = static_cast<int>(vehicle.box.x1);
  const auto ground = static_cast<int>(vehicle.box.y2);
  const int length = static_cast<int>(vehicle.box.x2) - left;
  const int height = ground - static_cast<int>(vehicle.box.y1);
  fill(image, left, ground - height, length, height - 6, vehicle.color);
  for (int x = left + 10; x < left + length - 24; x += 26)
    fill(image, x, ground - height + 6, 20, height / 3, kGlass);
  for (const int x : {left + 10, left + length - 26})
    fill(image, x, ground - 12, 16, 12, {15, 15, 15});
}

}  // namespace

std::vector<Vehicle> vehicles_at(std::uint64_t seed, double seconds) {
  constexpr int kLap = kWidth + 240;
  Random random({seed, 1});
  std::vector<Vehicle> vehicles;
  for (const int direction : {-1, 1}) {
    const double lead = between(random, 0, kWidth) + direction * between(random, 30, 60) * seconds;
    for (int place = 0; place < 3; ++place) {
      const double travelled = lead + place * 290 + kLap;
      const double laps = std::floor(travelled / kLap);
      const double left = std::floor(travelled - kLap * laps) - 200;
      const double ground = 305 + direction * 40;
      const bool is_bus = random.below(3) == 0;
      vehicles.push_back({std::ssize(vehicles) + 6 * static_cast<std::int64_t>(laps),
                          is_bus,
                          {left, ground - (is_bus ? 62 : 36), left + (is_bus ? 170 : 90), ground},
                          any_color(random, 20, 255)});
    }
  }
  return vehicles;
}

Image draw_street(std::uint64_t seed, double seconds) {
  Random random({seed});
  Image image({kHeight, kWidth});
  fill(image, 0, 0, kWidth, kKerb, {135, 190, 235});
  draw_houses(image, random);
  fill(image, 0, kKerb, kWidth, kHeight, {70, 72, 76});
  for (int x = 10; x < kWidth; x += 70) fill(image, x, 278, 40, 5, {235, 235, 225});
  for (const Vehicle& vehicle : vehicles_at(seed, seconds)) draw_vehicle(image, vehicle);
  return image;
}

}  // namespace frameloom::cli
