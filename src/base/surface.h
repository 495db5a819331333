#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "frameloom/color.h"
#include "frameloom/geometry.h"

namespace frameloom {

/// What a stored picture is, apart from where its bytes lie.
struct PictureFormat {
  Size size;
  int bit_depth = 8;
  /// A chroma sample covers 2^shift luma samples.
  int chroma_shift_x = 1;
  int chroma_shift_y = 1;
  bool grey = false;
  Color color;
  /// Chroma is interpolated between its samples, as image viewers do, and not repeated.
  bool smooth_chroma = false;

  Size chroma_size() const {
    if (grey) return {};
    return {-(-size.height >> chroma_shift_y), -(-size.width >> chroma_shift_x)};
  }
  std::string chroma_name() const {
    if (grey) return "grey";
    const std::string first_row = std::to_string(4 >> chroma_shift_x);
    return "4:" + first_row + ":" + (chroma_shift_y > 0 ? "0" : first_row);
  }
  Size plane_size(int plane) const { return plane == 0 ? size : chroma_size(); }
  int plane_count() const { return grey ? 1 : 3; }
  int sample_bytes() const { return bit_depth > 8 ? 2 : 1; }
  /// The size of all planes, tightly packed.
  std::size_t bytes() const {
    const Size chroma = chroma_size();
    return (std::size_t{1} * size.height * size.width +
            std::size_t{2} * chroma.height * chroma.width) *
           sample_bytes();
  }
  bool operator==(const PictureFormat&) const = default;
};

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
