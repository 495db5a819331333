// How the kernels cut frames into tiles. Shared by host and CUDA code.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/batch_kernels.h"

namespace frameloom::gpu {

/// Of a block that does not resample.
inline constexpr int kThreads = 256;
/// Of all blocks on one processor that do. With more, each would have too few registers.
inline constexpr int kResamplingThreads = 384;
/// Neighbouring pixels that a thread converts together.
inline constexpr int kGroup = 8;

/// A warp resamples 32 columns of this many rows at a time.
inline constexpr int kStripRows = 4;
/// The source samples of a row that it holds meanwhile: enough for 1080p to 224 pixels.
inline constexpr int kStripSamples = 336;
/// Puts the rows in different banks.
inline constexpr int kStripPitch = kStripSamples + 4;

/// On tensor cores, a warp resamples a square of outputs with this side.
inline constexpr int kSquare = 16;

/// The kernel for these sources. Tensor cores resample only for results of 16 bits.
constexpr SourceKind kernel_for(SourceKind kind, DType dtype) {
  const bool halves = dtype == DType::kFloat16 || dtype == DType::kBfloat16;
  return kind == SourceKind::kUsual && !halves ? SourceKind::kAny : kind;
}
/// The threads of a block, where `blocks` of a resampling kernel share a processor.
constexpr int threads_for(SourceKind kernel, int blocks) {
  return kernel == SourceKind::kUnscaled ? kThreads : kResamplingThreads / blocks;
}
/// The shared memory that they need beside their tile.
constexpr int scratch_bytes(SourceKind kernel, int threads) {
  return kernel == SourceKind::kAny ? threads / 32 * kStripRows * kStripPitch * 4 : 0;
}

constexpr int divide_up(int count, int unit) { return (count + unit - 1) / unit; }
constexpr int round_up(int count, int unit) { return divide_up(count, unit) * unit; }
/// Cuts `count` into the fewest parts of at most `most`, and gives their size in whole units.
constexpr int even_share(int count, int most, int unit) {
  return round_up(divide_up(count, divide_up(count, most)), unit);
}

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
  /// On one processor.
  static constexpr int kBlocks = 2;

  /// All but the tiles.
  ConvolutionTiling(const Convolution& convolution, DType dtype, SourceKind sources);
  /// Chooses the tiles too. can_convolve() must hold.
  ConvolutionTiling(const Convolution& convolution, const KernelInput& input,
                    const KernelOutput& output);

  constexpr int threads() const { return threads_for(kernel, kBlocks); }
  /// After the tiles comes the scratch space of resampling, which later stages unaligned results.
  constexpr int staging_start() const { return static_cast<int>(tile.bytes()) * layer.time.kernel; }
  std::int64_t shared_bytes() const {
    return tile.bytes() * layer.time.kernel +
           std::max<int>(scratch_bytes(kernel, threads()), vectors ? 0 : threads() * 8 * 4);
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
  SourceKind kernel;
  /// Of the input, for one frame.
  TileShape tile;
  /// The outputs of a tile, and of a frame.
  Size block;
  Size frame;
  int times = 1;
  /// Whether each 8 neighbours in the result are aligned.
  bool vectors = false;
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
  int cache_bytes = 0;
};
Capacity capacity();

/// The frames that read_ahead() takes at once; 0 for none.
int burst_for(const KernelInput& input);

/// From passes, where is_pointwise() holds.
void launch_pointwise(const Convolution& convolution, const Weights& weights,
                      const KernelInput& input, const KernelOutput& activations, Stream stream);

/// Sampler::copy_planes for a surface in GPU memory.
void launch_plane_copy(const Surface& surface, const PlaneLayouts& layouts, void* buffer,
                       Stream stream);

}  // namespace frameloom::gpu
