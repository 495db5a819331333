#pragma once

#include <array>

#include "transform/color_math.h"

namespace frameloom {

/// The curves of color_math.h, sampled for vector code.
struct ToneTables {
  static constexpr int kSteps = 4096;
  /// Entry i is the value at i / kSteps. The last is repeated, so that interpolation may read it.
  using Curve = std::array<float, kSteps + 2>;

  static const ToneTables& get() {
    static const ToneTables tables;
    return tables;
  }

  Curve pq = tabulate(tone::pq_to_light);
  Curve hlg = tabulate(tone::hlg_to_scene);
  /// The steep curves take the square root of their argument.
  Curve hlg_gain = tabulate([](float root) { return tone::hlg_display_gain(root * root); });
  Curve srgb = tabulate([](float root) { return tone::light_to_srgb(root * root); });
  /// The brightest channel after compression, by its share of tone::kPeak before.
  Curve compressed = tabulate(
      [](float share) { return tone::compression(share * tone::kPeak) * share * tone::kPeak; });

 private:
  static Curve tabulate(float (*curve)(float)) {
    Curve table{};
    for (int i = 0; i <= kSteps; ++i) table[i] = curve(static_cast<float>(i) / kSteps);
    table.back() = table[kSteps];
    return table;
  }
};

}  // namespace frameloom
