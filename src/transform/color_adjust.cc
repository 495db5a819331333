#include "transform/color_adjust.h"

#include <cmath>
#include <numbers>

namespace frameloom {
namespace {

constexpr std::array kLuma{0.299, 0.587, 0.114};

}  // namespace

ColorAdjust ColorAdjust::brightness(double factor) {
  return {{{{factor, 0, 0, 0}, {0, factor, 0, 0}, {0, 0, factor, 0}}}};
}

ColorAdjust ColorAdjust::contrast(double factor) {
  ColorAdjust adjust = brightness(factor);
  for (auto& row : adjust.rows) row[3] = (1 - factor) / 2;
  return adjust;
}

ColorAdjust ColorAdjust::saturation(double factor) {
  ColorAdjust adjust = brightness(factor);
  for (auto& row : adjust.rows) {
    for (int c = 0; c < 3; ++c) row[c] += (1 - factor) * kLuma[c];
  }
  return adjust;
}

ColorAdjust ColorAdjust::hue(double turns) {
  if (turns == 0) return {};
  // A turn about the grey axis, less the change in luma that it makes.
  const double cosine = std::cos(2 * std::numbers::pi * turns);
  const double sine = std::sin(2 * std::numbers::pi * turns) / std::numbers::sqrt3;
  ColorAdjust adjust;
  for (int from = 0; from < 3; ++from) {
    double luma = 0;
    for (int c = 0; c < 3; ++c) {
      adjust.rows[c][from] = (1 - cosine) / 3 + (c == from             ? cosine
                                                 : c == (from + 1) % 3 ? sine
                                                                       : -sine);
      luma += kLuma[c] * adjust.rows[c][from];
    }
    for (auto& row : adjust.rows) row[from] += kLuma[from] - luma;
  }
  return adjust;
}

ColorAdjust ColorAdjust::then(const ColorAdjust& next) const {
  ColorAdjust both;
  for (int c = 0; c < 3; ++c) {
    for (int from = 0; from < 4; ++from) {
      both.rows[c][from] = from == 3 ? next.rows[c][3] : 0;
      for (int via = 0; via < 3; ++via) both.rows[c][from] += next.rows[c][via] * rows[via][from];
    }
  }
  return both;
}

}  // namespace frameloom
