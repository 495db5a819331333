#include "transform/taps.h"

#include <algorithm>
#include <cmath>

namespace frameloom {
namespace {

/// The triangle, or the Keys cubic with a = -0.5: the filters of Pillow and antialiased torch.
double filter(Interpolation interpolation, double distance) {
  const double x = std::abs(distance);
  if (interpolation == Interpolation::kBilinear) return std::max(0.0, 1 - x);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

/// Where one output's weights fall.
struct Footprint {
  double center = 0;
  int first = 0;
  int last = 0;
};

}  // namespace

Taps make_taps(const AxisMap& axis, Interpolation interpolation, int shift) {
  const double step = axis.span / axis.count;
  const double widening = std::max(1.0, std::abs(step));
  const double radius = widening * (interpolation == Interpolation::kBilinear ? 1 : 2);
  const auto weight = [&](const Footprint& print, int pixel) {
    return filter(interpolation, (pixel + 0.5 - print.center) / widening);
  };
  const auto inside = [&](double pixel) {
    return std::clamp(static_cast<int>(std::floor(pixel)), axis.window_begin, axis.window_end - 1);
  };

  Taps taps{.count = axis.count, .begin = axis.window_end};
  std::vector<Footprint> prints((axis.count + Taps::kPadding - 1) / Taps::kPadding *
                                Taps::kPadding);
  for (int i = 0; Footprint & print : prints) {
    print.center = axis.origin + (std::min(i++, axis.count - 1) + 0.5) * step;
    print.first = inside(print.center - radius + 0.5);
    print.last = inside(print.center + radius - 0.5);
    while (print.first < print.last && weight(print, print.first) == 0) ++print.first;
    while (print.first < print.last && weight(print, print.last) == 0) --print.last;
    taps.width = std::max(taps.width, (print.last >> shift) - (print.first >> shift) + 1);
    taps.begin = std::min(taps.begin, print.first >> shift);
    taps.end = std::max(taps.end, (print.last >> shift) + 1);
  }

  taps.weights.resize(prints.size() * taps.width);
  for (float* row = taps.weights.data(); const Footprint& print : prints) {
    const int start = std::min(print.first >> shift, taps.end - taps.width);
    double sum = 0;
    for (int pixel = print.first; pixel <= print.last; ++pixel) sum += weight(print, pixel);
    for (int pixel = print.first; pixel <= print.last; ++pixel) {
      row[(pixel >> shift) - start] += static_cast<float>(weight(print, pixel) / sum);
    }
    taps.starts.push_back(start);
    row += taps.width;
  }
  return taps;
}

}  // namespace frameloom
