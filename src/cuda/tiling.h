// How the kernels cut frames into tiles. Shared by host and CUDA code.
#pragma once

#include <cstdint>

#include "kernels/batch_kernels.h"

namespace frameloom::gpu {

inline constexpr int kThreads = 256;
inline constexpr int kWarps = kThreads / 32;
/// Neighbouring pixels that a thread converts together.
inline constexpr int kGroup = 8;

/// A warp resamples 32 columns of this many rows at a time.
inline constexpr int kStripRows = 4;
/// The source samples of a row that it holds meanwhile: enough for 1080p to 224 pixels.
inline constexpr int kStripSamples = 336;
/// Puts the rows in different banks.
inline constexpr int kStripPitch = kStripSamples + 4;
inline constexpr int kResamplingBytes = kWarps * kStripRows * kStripPitch * sizeof(float);

constexpr int divide_up(int count, int unit) { return (count + unit - 1) / unit; }
constexpr int round_up(int count, int unit) { return divide_up(count, unit) * unit; }

/// Division by one multiplication, while dividend times divisor is below 2^32.
struct Divider {
  Divider() = default;
  explicit Divider(int by) : divisor(by), reciprocal(UINT32_MAX / by + 1) {}

  FRAMELOOM_ANYWHERE int quotient(int dividend) const {
    const auto wide = std::uint64_t{reciprocal} * static_cast<std::uint32_t>(dividend);
    return divisor == 1 ? dividend : static_cast<int>(wide >> 32);
  }

  int divisor = 1;
  std::uint32_t reciprocal = 0;
};

/// kRgbx has a zero after each pixel.
enum class TileOrder : std::uint8_t { kPlanar, kRgb, kRgbx };

struct TileShape {
  TileShape() = default;
  /// The width is a multiple of kGroup.
  TileShape(Size size, TileOrder channels, DType type)
      : width(size.width),
        height(size.height),
        order(channels),
        dtype(type),
        groups(width / kGroup) {}

  /// In elements.
  constexpr int pixel_pitch() const {
    return order == TileOrder::kPlanar ? 1 : order == TileOrder::kRgb ? 3 : 4;
  }
  constexpr int row_pitch() const { return width * pixel_pitch(); }
  constexpr int channel_pitch() const { return order == TileOrder::kPlanar ? width * height : 1; }
  constexpr int element_bytes() const {
    return dtype == DType::kUint8 ? 1 : dtype == DType::kFloat32 ? 4 : 2;
  }
  constexpr std::int64_t bytes() const {
    return std::int64_t{width} * height * (order == TileOrder::kRgbx ? 4 : 3) * element_bytes();
  }

  int width = 0;
  int height = 0;
  TileOrder order = TileOrder::kPlanar;
  DType dtype = DType::kUint8;
  Divider groups;
};

/// The tiles of a convolution on tensor cores. A warp multiplies kWarpPixels outputs by
/// kWarpChannels channels, in steps of kStepWords words of 32 bits.
struct ConvolutionTiling {
  static constexpr int kWarpPixels = 64;
  static constexpr int kWarpChannels = 32;
  static constexpr int kStepWords = 8;

  /// All but the tiles.
  ConvolutionTiling(const Convolution& convolution, DType dtype);
  /// Chooses the tiles too. can_convolve() must hold.
  ConvolutionTiling(const Convolution& convolution, DType dtype, const KernelInput& input);

  std::int64_t shared_bytes(bool resamples) const {
    return tile.bytes() * layer.time.kernel + (resamples ? kResamplingBytes : 0);
  }
  /// The workspace has the offsets of the words, then the biases, then the weights.
  constexpr std::size_t bias_start() const { return sizeof(int) * steps * kStepWords; }
  constexpr std::size_t weights_start() const {
    return bias_start() + sizeof(float) * channel_groups * kWarpChannels;
  }
  constexpr std::size_t workspace_bytes() const {
    return weights_start() + sizeof(int) * channel_groups * kWarpChannels * steps * kStepWords;
  }
  /// The tile that so many outputs read, wherever they begin or only at the frame's left edge.
  TileShape tile_for(Size outputs, bool anywhere) const;

  Convolution layer;
  /// Of the input, for one frame.
  TileShape tile;
  /// The outputs of a tile, and of a frame.
  Size block;
  Size frame;
  int times = 1;
  Divider by_block_width;
  /// A row of the kernel is `line_words` words, which begin `lead` elements before its first.
  int line_words = 0;
  int lead = 0;
  int steps = 0;
  int channel_groups = 0;
};

/// Of the current device.
struct Capacity {
  int processors = 0;
  int shared_bytes = 0;
};
Capacity capacity();

/// Whether launch_pointwise takes it.
bool is_pointwise(const Convolution& convolution, const KernelInput& input,
                  const KernelOutput& activations);
void launch_pointwise(const Convolution& convolution, const Weights& weights,
                      const KernelInput& input, const KernelOutput& activations, Stream stream);

/// Sampler::copy_planes for a surface in GPU memory.
void launch_plane_copy(const Surface& surface, const PlaneLayouts& layouts, void* buffer,
                       Stream stream);

}  // namespace frameloom::gpu
