#pragma once

#include <array>
#include <cmath>
#include <numbers>

#include "transform/color_math.h"

namespace frameloom {

/// The polynomial that meets a curve at Chebyshev's nodes between two arguments.
template <int kDegree>
struct CurveFit {
  template <class Curve>
  CurveFit(double from, double to, const Curve& curve)
      : scale(static_cast<float>(2 / (to - from))),
        shift(static_cast<float>((from + to) / (from - to))) {
    std::array<double, kDegree + 1> nodes{}, differences{}, powers{};
    for (int i = 0; i <= kDegree; ++i) {
      nodes[i] = std::cos(std::numbers::pi * (i + 0.5) / (kDegree + 1));
      differences[i] = curve(static_cast<float>((nodes[i] - shift) / scale));
      for (int j = 0; j < i; ++j)
        differences[i] = (differences[i] - differences[j]) / (nodes[i] - nodes[j]);
    }
    // Newton's form, multiplied out.
    for (int i = kDegree; i >= 0; --i) {
      for (int j = kDegree; j >= 0; --j)
        powers[j] = (j > 0 ? powers[j - 1] : differences[i]) - nodes[i] * powers[j];
    }
    for (int j = 0; j <= kDegree; ++j) terms[j] = static_cast<float>(powers[j]);
  }

  /// The terms are for `argument * scale + shift`, which runs from -1 to 1, lowest power first.
  float scale;
  float shift;
  std::array<float, kDegree + 1> terms{};
};

/// The curves of color_math.h for vector code, to which tables would cost four times as much.
/// Roots make the steep ones smooth.
struct ToneCurves {
  static const ToneCurves& get() {
    static const ToneCurves curves;
    return curves;
  }

  /// The fourth root of the light, by the square root of the coded value.
  CurveFit<14> pq{0.1, 1,
                  [](float root) { return std::pow(tone::pq_to_light(root * root), 0.25); }};
  CurveFit<2> hlg_dark{0, tone::kHlgJoint, tone::hlg_to_scene};
  CurveFit<6> hlg_bright{tone::kHlgJoint, 1, tone::hlg_to_scene};
  /// These two are by the fourth root of their argument.
  CurveFit<5> hlg_gain{0.1, 1, [](float root) { return tone::hlg_display_gain(fourth(root)); }};
  CurveFit<4> srgb{std::pow(tone::kSrgbJoint, 0.25), 1,
                   [](float root) { return tone::light_to_srgb(fourth(root)); }};

 private:
  static float fourth(float root) { return root * root * root * root; }
};

}  // namespace frameloom
