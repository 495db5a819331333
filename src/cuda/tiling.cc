#include "cuda/tiling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "cuda/check.h"

namespace frameloom::gpu {
namespace {

/// What lets two blocks share a processor of an H100, and leaves it some cache.
constexpr std::int64_t kRoomyBytes = 96 << 10;
constexpr int kMostBlockRows = 32;

/// Instructions of all threads, roughly.
double block_cost(const ConvolutionTiling& tiling, int input_width) {
  constexpr double kToStart = 400.0 * kThreads;
  const int warps = tiling.threads() / 32;
  const TileShape& tile = tiling.tile;
  double pixels = 30.0 * tile.width * tile.height;
  if (tiling.kernel == SourceKind::kAny)
    pixels = 400.0 * round_up(tile.width, 32) * round_up(tile.height, kStripRows);
  if (tiling.kernel == SourceKind::kUsual) {
    // Whole squares of a tile's margins often lie outside the frame.
    const int squares =
        divide_up(std::min(tile.width, input_width), kSquare) * divide_up(tile.height, kSquare);
    pixels = 150.0 * kSquare * kSquare * round_up(squares, warps);
  }
  const int products =
      divide_up(tiling.block.height * tiling.block.width, ConvolutionTiling::kWarpPixels) *
      tiling.channel_groups;
  return kToStart + pixels * tiling.layer.time.kernel +
         32.0 * round_up(products, warps) * (200 + 55 * tiling.steps);
}

}  // namespace

Capacity capacity() {
  int device = 0;
  check(cudaGetDevice(&device), "find the current GPU");
  static thread_local std::map<int, Capacity> known;
  if (const auto found = known.find(device); found != known.end()) return found->second;
  const auto attribute = [&](cudaDeviceAttr name) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, name, device), "describe a GPU");
    return value;
  };
  const Capacity found{attribute(cudaDevAttrMultiProcessorCount),
                       attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
                       attribute(cudaDevAttrL2CacheSize)};
  return known[device] = found;
}

int burst_for(const KernelInput& input) {
  if (input.passes == nullptr || input.kind != SourceKind::kUnscaled) return 0;
  return capacity().cache_bytes / 3 / (input.size.height * input.size.width * 3 / 2);
}

ConvolutionTiling::ConvolutionTiling(const Convolution& convolution, DType dtype,
                                     SourceKind sources)
    : layer(convolution),
      kernel(kernel_for(sources, dtype)),
      channel_groups(divide_up(convolution.channels, kWarpChannels)) {
  // Halves are read in aligned pairs, so all outputs must start at elements of one parity.
  const bool halves = dtype != DType::kFloat32;
  const bool padded = halves && layer.across.stride % 2 == 1;
  tile = {{1, kGroup}, padded ? TileOrder::kRgbx : TileOrder::kRgb, dtype};
  lead = halves && !padded ? layer.across.before % 2 : 0;
  line_words = divide_up(lead + layer.across.extent() * tile.pixel_pitch(), halves ? 2 : 1);
  const std::int64_t words = std::int64_t{line_words} * layer.time.kernel * layer.down.kernel;
  steps = divide_up(static_cast<int>(std::min<std::int64_t>(words, 1 << 30)), kStepWords);
  tile = tile_for({1, 1}, true);
}

TileShape ConvolutionTiling::tile_for(Size outputs, bool anywhere) const {
  const bool shifts = anywhere && outputs.width * layer.across.stride % kGroup != 0;
  const int margin = shifts ? kGroup - 1 : -layer.across.before & (kGroup - 1);
  return {{layer.down.reach(outputs.height),
           round_up(margin + layer.across.reach(outputs.width), kGroup)},
          tile.order,
          tile.dtype};
}

ConvolutionTiling::ConvolutionTiling(const Convolution& convolution, const KernelInput& input,
                                     const KernelOutput& output)
    : ConvolutionTiling(convolution, output.dtype,
                        input.passes != nullptr ? input.kind : SourceKind::kUnscaled) {
  frame = {layer.down.outputs(input.size.height), layer.across.outputs(input.size.width)};
  times = layer.time.outputs(input.frames);
  const Capacity card = capacity();
  const double at_once = 1.0 * kBlocks * card.processors;
  ConvolutionTiling trial = *this;
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](int width) {
    trial.vectors = output.layout == ChannelOrder::kLast ? layer.channels % 8 == 0
                                                         : frame.width % 8 == 0 && width % 8 == 0;
    for (int height = 1; height <= std::min(frame.height, kMostBlockRows); ++height) {
      trial.block = {height, width};
      trial.tile = tile_for(trial.block, width < frame.width);
      if (trial.shared_bytes() > card.shared_bytes) return;
      const double blocks = static_cast<double>(input.samples) * times *
                            divide_up(frame.height, height) * divide_up(frame.width, width);
      const double crowding = trial.shared_bytes() > kRoomyBytes ? 1.5 : 1;
      const double cost =
          std::ceil(blocks / at_once) * crowding * block_cost(trial, input.size.width);
      if (cost < least)
        least = cost, block = trial.block, tile = trial.tile, vectors = trial.vectors;
    }
  };
  consider(frame.width);
  for (const int parts : {2, 3, 4}) {
    if (frame.width > 2 * parts * kGroup) consider(round_up(divide_up(frame.width, parts), kGroup));
  }
  for (int width = 256; width >= 1; width /= 2) {
    if (width < frame.width && (width >= kGroup || std::isinf(least))) consider(width);
  }
  by_block_width = Divider(block.width);
}

bool can_convolve(const Convolution& convolution, DType dtype, SourceKind kind) {
  return ConvolutionTiling(convolution, dtype, kind).shared_bytes() <= capacity().shared_bytes;
}

std::size_t convolution_workspace(const Convolution& convolution, DType dtype) {
  return ConvolutionTiling(convolution, dtype, SourceKind::kAny).workspace_bytes();
}

}  // namespace frameloom::gpu
