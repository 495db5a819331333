#include "transform/taps.h"

#include <algorithm>
#include <cmath>
#include "transform/axis_filter.h"

namespace frameloom {

Extent pixels_read(const AxisMap& axis, Interpolation interpolation) {
  const double reach = std::abs(axis.span) / 2 + AxisFilter(axis, interpolation).radius + 1;
  const double middle = axis.origin + axis.span / 2;
  return {std::max(axis.window_begin, static_cast<int>(middle - reach)),
          std::min(axis.window_end, static_cast<int>(middle + reach))};
}

Taps make_taps(const AxisMap& axis, Interpolation interpolation, Subsampling plane) {
  const bool smooth = plane.smooth && plane.shift == 1;
  const auto own = [&](int pixel) { return pixel >> plane.shift; };
  const auto neighbour = [&](int pixel) {
    return smooth ? std::clamp(own(pixel) + (pixel % 2 == 0 ? -1 : 1), 0, plane.samples - 1)
                  : own(pixel);
  };
  const auto lowest = [&](const Footprint& print) {
    return std::min(own(print.first), neighbour(print.first));
  };
  const auto highest = [&](const Footprint& print) {
    return std::max(own(print.last), neighbour(print.last));
  };
  const AxisFilter filter(axis, interpolation);
  const auto weight = [&](const Footprint& print, int pixel) {
    return filter_weight(interpolation == Interpolation::kBicubic,
                         (pixel + 0.5 - print.center) * filter.narrowing);
  };

  Taps taps{.count = axis.count, .begin = axis.window_end};
  std::vector<Footprint> prints((axis.count + Taps::kPadding - 1) / Taps::kPadding *
                                Taps::kPadding);
  for (int i = 0; Footprint & print : prints) {
    print = filter.footprint(std::min(i++, axis.count - 1));
    while (print.first < print.last && weight(print, print.first) == 0) ++print.first;
    while (print.first < print.last && weight(print, print.last) == 0) --print.last;
    taps.width = std::max(taps.width, highest(print) - lowest(print) + 1);
    taps.begin = std::min(taps.begin, lowest(print));
    taps.end = std::max(taps.end, highest(print) + 1);
  }

  taps.starts.reserve(prints.size());
  taps.weights.resize(prints.size() * taps.width);
  for (float* row = taps.weights.data(); const Footprint& print : prints) {
    const int start = std::min(lowest(print), taps.end - taps.width);
    double sum = 0;
    for (int pixel = print.first; pixel <= print.last; ++pixel) sum += weight(print, pixel);
    const double scale = 1 / sum;
    for (int pixel = print.first; pixel <= print.last; ++pixel) {
      const auto share = static_cast<float>(weight(print, pixel) * scale);
      row[own(pixel) - start] += smooth ? 0.75F * share : share;
      if (smooth) row[neighbour(pixel) - start] += 0.25F * share;
    }
    taps.starts.push_back(start);
    row += taps.width;
  }
  return taps;
}

}  // namespace frameloom
