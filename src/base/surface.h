#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "frameloom/planes.h"

namespace frameloom {

struct Plane {
  const std::uint8_t* data = nullptr;
  std::ptrdiff_t stride = 0;  ///< Bytes between rows.
  int step = 1;               ///< Samples between neighbours; above 1 where planes are interleaved.
};

/// A borrowed view of a decoded picture: Y, U and V, or G, B and R under Matrix::kRgb.
struct Surface {
  PictureFormat format;
  std::array<Plane, 3> planes;
  /// In host memory there is no padding, and either no plane is interleaved or all three are:
  /// 8-bit R, G and B in whole rows.
  bool on_gpu = false;
  /// Zero bits below each 16-bit sample.
  int padding_bits = 0;
};

}  // namespace frameloom
