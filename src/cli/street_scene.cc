#include "cli/street_scene.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"

namespace frameloom::cli {
namespace {

constexpr int kHeight = 360;
constexpr int kWidth = 640;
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

void draw_vehicle(Image& image, Random& random, int ground, double travelled) {
  constexpr int kLap = kWidth + 240;
  const bool bus = random.below(3) == 0;
  const int length = bus ? 170 : 90;
  const int height = bus ? 62 : 36;
  const int left = static_cast<int>(travelled - kLap * std::floor(travelled / kLap)) - 200;
  fill(image, left, ground - height, length, height - 6, any_color(random, 20, 255));
  for (int x = left + 10; x < left + length - 24; x += 26)
    fill(image, x, ground - height + 6, 20, height / 3, kGlass);
  for (const int x : {left + 10, left + length - 26})
    fill(image, x, ground - 12, 16, 12, {15, 15, 15});
}

}  // namespace

Image draw_street(std::uint64_t seed, double seconds) {
  Random random({seed});
  Image image({kHeight, kWidth});
  fill(image, 0, 0, kWidth, kKerb, {135, 190, 235});
  draw_houses(image, random);
  fill(image, 0, kKerb, kWidth, kHeight, {70, 72, 76});
  for (int x = 10; x < kWidth; x += 70) fill(image, x, 278, 40, 5, {235, 235, 225});
  for (const int direction : {-1, 1}) {
    const double travelled =
        between(random, 0, kWidth) + direction * between(random, 70, 150) * seconds;
    for (int place = 0; place < 3; ++place)
      draw_vehicle(image, random, 305 + direction * 40, travelled + place * 290);
  }
  return image;
}

}  // namespace frameloom::cli
