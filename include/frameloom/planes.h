// Decoded pictures that are kept as they are, with what would turn them into pixels.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "frameloom/color.h"
#include "frameloom/geometry.h"
#include "frameloom/tensor.h"
#include "frameloom/transform.h"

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

/// Where a plane lies in a buffer.
struct PlaneLayout {
  std::int64_t offset = 0;  ///< Bytes.
  std::int64_t stride = 0;  ///< Bytes between rows.
  int step = 1;             ///< Samples between neighbours.
};
/// Y, U and V, or G, B and R under Matrix::kRgb.
using PlaneLayouts = std::array<PlaneLayout, 3>;

struct KeptFrame {
  PictureFormat format;
  Orientation orientation;
  PlaneLayouts planes;
  /// Decides the transform's random steps.
  std::uint64_t draws = 0;
  /// What a TrackCrop keeps.
  std::optional<Box> subject;
};

/// The frames in one buffer: all luma planes, and then all chroma. On a GPU, U and V are
/// interleaved as in NV12, and rows start at multiples of 16 bytes. In host memory the planes are
/// separate and have no padding. Samples deeper than 8 bits are in the low bits of 16.
struct KeptFrames {
  /// Room for frames of one format that the caller will fill in.
  static KeptFrames uniform(std::vector<std::int64_t> shape, const PictureFormat& format,
                            Orientation orientation, Device device);

  /// What the transform makes of a frame.
  struct View {
    Size size;
    /// The 2 x 3 matrix from its continuous (x, y, 1) to those of the stored luma plane.
    std::array<double, 6> to_stored;
  };
  View view(std::size_t frame) const;
  const std::string& source_of(std::size_t frame) const {
    return sources[frame / (frames.size() / sources.size())];
  }

  /// [B] or [B, T].
  std::vector<std::int64_t> shape;
  std::vector<KeptFrame> frames;
  /// The name of each sample's source.
  std::vector<std::string> sources;
  /// Not yet applied.
  Transform transform;
  Device device;
  std::int64_t bytes = 0;
};

}  // namespace frameloom
