// A 1x1 convolution, whose time is that of writing its result. Each store is 16 bytes, and those of
// a warp are neighbours.
#include "cuda/fill_tile.cuh"
#include "cuda/launch.cuh"

namespace frameloom::gpu {
namespace {

constexpr int kBlocks = 3;
static_assert(kMostPointwiseChannels <= kResamplingThreads / kBlocks, "a thread loads each");

struct Pointwise {
  Convolution layer;
  Weights weights;
  KernelOutput output;
  TileShape tile;
  /// Stores for a pixel, with channels last, or for a row of the tile.
  Divider pieces;
  int burst;
};

/// Three weights and the bias, rounded as a cast of the parameters would.
template <class T>
__device__ float4 channel_of(const Pointwise& job, int channel) {
  const auto value = [&](const void* values, std::int64_t index) {
    if (values == nullptr || index < 0) return 0.F;
    return static_cast<float>(rounded<T>(element_at(values, job.weights.dtype, index)));
  };
  const auto weight = [&](int colour) {
    return value(job.weights.kernel,
                 weight_index(job.layer, job.weights, channel, colour, 0, 0, 0));
  };
  return {weight(0), weight(1), weight(2), value(job.weights.bias, channel)};
}

__device__ float activation(float4 channel, float red, float green, float blue) {
  return fmaf(channel.x, red, fmaf(channel.y, green, fmaf(channel.z, blue, channel.w)));
}

/// A thread keeps the weights of some channels, and goes through the pixels.
template <class T>
__device__ void write_channels_last(const Pointwise& job, const Tile& tile, Size size,
                                    const float4* channels, T* frame) {
  constexpr int kEach = 16 / sizeof(T);
  const int pieces = job.pieces.divisor, together = job.pieces.quotient(blockDim.x);
  const int first = job.pieces.quotient(threadIdx.x), piece = threadIdx.x - first * pieces;
  if (first >= together) return;
  float4 own[kEach];
#pragma unroll
  for (int i = 0; i < kEach; ++i) own[i] = channels[piece * kEach + i];
  const int pixels = tile.width * min(tile.height, size.height - tile.top);
  auto* corner =
      reinterpret_cast<uint4*>(frame) + (std::int64_t{tile.top} * size.width + tile.left) * pieces;
#pragma unroll 4
  for (int pixel = first; pixel < pixels; pixel += together) {
    const int row = tile.groups.quotient(pixel / kGroup), column = pixel - row * tile.width;
    const T* rgb = tile.at<T>(pixel, 0);
    const float red = rgb[0], green = rgb[tile.channel_pitch()],
                blue = rgb[2 * tile.channel_pitch()];
    float values[kEach];
#pragma unroll
    for (int i = 0; i < kEach; ++i) values[i] = activation(own[i], red, green, blue);
    if (tile.left + column < size.width)
      __stcs(corner + (row * size.width + column) * pieces + piece, packed_vector<T>(values));
  }
}

/// A thread keeps some pixels, and goes through the channels.
template <class T>
__device__ void write_channels_first(const Pointwise& job, const Tile& tile, Size size,
                                     const float4* channels, T* frame, std::int64_t plane) {
  constexpr int kEach = 16 / sizeof(T);
  for (int i = threadIdx.x; i < job.pieces.divisor * tile.height; i += blockDim.x) {
    const int row = job.pieces.quotient(i), column = (i - row * job.pieces.divisor) * kEach;
    if (tile.top + row >= size.height || tile.left + column >= size.width) continue;
    float rgb[3][kEach];
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      const uint4 read =
          *reinterpret_cast<const uint4*>(tile.at<T>(column, row) + c * tile.channel_pitch());
#pragma unroll
      for (int x = 0; x < kEach; ++x) rgb[c][x] = reinterpret_cast<const T*>(&read)[x];
    }
    T* to = frame + (tile.top + row) * size.width + tile.left + column;
#pragma unroll 2
    for (int channel = 0; channel < job.layer.channels; ++channel, to += plane) {
      float values[kEach];
#pragma unroll
      for (int x = 0; x < kEach; ++x)
        values[x] = activation(channels[channel], rgb[0][x], rgb[1][x], rgb[2][x]);
      __stcs(reinterpret_cast<uint4*>(to), packed_vector<T>(values));
    }
  }
}

template <SourceKind kKernel>
__global__ void __launch_bounds__(threads_for(kKernel, kBlocks), kBlocks)
    pointwise(int first_frame, const __grid_constant__ KernelInput input,
              const __grid_constant__ Pointwise job) {
  const Size size = input.size;
  const BlockPlace place(first_frame, {job.tile.height, job.tile.width});
  if (kKernel == SourceKind::kUnscaled) read_ahead(input, place.frame, job.burst);
  const FramePass& pass = input.passes[place.frame];
  const int count = job.layer.channels;
  Tile tile{job.tile, place.left, place.top, count * static_cast<int>(sizeof(float4))};
  tile.order = TileOrder::kPlanar;  // Known here, so that no branch is left on it.
  float4 own = {};
  if (threadIdx.x < count)
    with_float_type(tile.dtype,
                    [&](auto type) { own = channel_of<decltype(type)>(job, threadIdx.x); });
  const auto slot = static_cast<int>(pass.slot);
  fill_tile<kKernel>(tile, pass, input.data, tile.start + static_cast<int>(tile.bytes()));
  float4* channels = shared_at<float4>(0);
  if (threadIdx.x < count) channels[threadIdx.x] = own;
  __syncthreads();
  const std::int64_t area = std::int64_t{size.height} * size.width;
  with_float_type(tile.dtype, [&](auto type) {
    auto* all = static_cast<decltype(type)*>(job.output.data);
    if (job.output.layout == ChannelOrder::kLast)
      return write_channels_last(job, tile, size, channels, all + slot * area * count);
    const int time = slot % input.frames;
    write_channels_first(job, tile, size, channels,
                         all + (std::int64_t{slot - time} * count + time) * area,
                         area * input.frames);
  });
}

}  // namespace

void launch_pointwise(const Convolution& convolution, const Weights& weights,
                      const KernelInput& input, const KernelOutput& activations, Stream stream) {
  const int width = std::min(round_up(input.size.width, kGroup), 256);
  const SourceKind kernel = kernel_for(input.kind, activations.dtype);
  const int threads = threads_for(kernel, kBlocks);
  const Size part =
      kernel == SourceKind::kUnscaled ? Size{kThreads * kGroup / width, width} : Size{32, 64};
  const TileShape tile(part, TileOrder::kPlanar, activations.dtype);
  const int along = activations.layout == ChannelOrder::kLast ? convolution.channels : part.width;
  const Pointwise job{
      convolution,     weights, activations, tile, Divider(along * tile.element_bytes() / 16),
      burst_for(input)};
  const std::int64_t shared_bytes =
      convolution.channels * sizeof(float4) + tile.bytes() + scratch_bytes(kernel, threads);
  launch_tiles(FRAMELOOM_KERNEL_FOR(pointwise, kernel),
               {input.samples * input.frames, input.size, part, shared_bytes, threads}, stream,
               input, job);
}

}  // namespace frameloom::gpu
