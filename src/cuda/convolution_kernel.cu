// Any convolution, as a product on tensor cores whose one operand is read from a tile of pixels
// through a table of offsets. The tile is sampled from planes, or copied from a tensor.
#include "cuda/fill_tile.cuh"
#include "cuda/launch.cuh"
#include "cuda/tensor_cores.cuh"

namespace frameloom::gpu {
namespace {

using Tiling = ConvolutionTiling;

struct Job {
  Tiling tiling;
  KernelOutput output;
  std::uint8_t* workspace;
};

/// Fills the workspace. A thread makes what one lane loads of two slots in one step.
template <class T>
__global__ void pack_weights(const __grid_constant__ Job job,
                             const __grid_constant__ Weights weights) {
  constexpr int kEach = 4 / sizeof(T);
  const Tiling& tiling = job.tiling;
  const Convolution& layer = tiling.layer;
  const int index = blockIdx.x * kThreads + threadIdx.x;
  const int lane = index % 32, pair = index / 32 % 2;
  const int step = index / 64 % tiling.steps, group = index / 64 / tiling.steps;
  if (group >= tiling.channel_groups) return;
  const bool last = job.output.layout == ChannelOrder::kLast;
  const int pitch = tiling.tile.pixel_pitch();
  unsigned words[2][2];
  for (int half = 0; half < 2; ++half) {
    const int word = step * Tiling::kStepWords + lane % 4 + 4 * half;
    const int line = word / tiling.line_words, along = word % tiling.line_words;
    const int time = line / layer.down.kernel, row = line % layer.down.kernel;
    const bool used = time < layer.time.kernel;
    if (group == 0 && pair == 0 && lane < 4) {
      const int rows = time * tiling.tile.height + row * layer.down.dilation;
      reinterpret_cast<int*>(job.workspace)[(4 * step + lane) * 2 + half] =
          used ? rows * tiling.tile.row_pitch() * static_cast<int>(sizeof(T)) + 4 * along : 0;
    }
    for (int slot = 0; slot < 2; ++slot) {
      const int channel =
          group * Tiling::kWarpChannels + row_of_slot(2 * pair + slot, lane / 4, last);
      float values[kEach] = {};
      for (int i = 0; used && channel < layer.channels && i < kEach; ++i) {
        const int element = along * kEach + i - tiling.lead, x = element / pitch;
        if (element < 0 || element % pitch == 3 || x >= layer.across.extent() ||
            x % layer.across.dilation != 0)
          continue;
        const std::int64_t from = weight_index(layer, weights, channel, element % pitch, time, row,
                                               x / layer.across.dilation);
        if (from >= 0) values[i] = element_at(weights.kernel, weights.dtype, from);
      }
      words[slot][half] = packed_word<T>(values);
    }
  }
  // In the order of the instruction's registers.
  reinterpret_cast<uint4*>(job.workspace + tiling.weights_start())[index] = {
      words[0][0], last ? words[0][1] : words[1][0], last ? words[1][0] : words[0][1], words[1][1]};
  if (step == 0 && pair == 0) {
    const int channel = group * Tiling::kWarpChannels + lane;
    const bool has = weights.bias != nullptr && channel < layer.channels;
    reinterpret_cast<float*>(job.workspace + tiling.bias_start())[channel] =
        has ? static_cast<float>(rounded<T>(element_at(weights.bias, weights.dtype, channel))) : 0;
  }
}

/// From a frame with channels last, or from none for zeros.
template <class T>
__device__ void load_tile(const Tile& tile, const T* frame, Size size, PaddingMode padding) {
  const bool aligned = size.width % kGroup == 0 && tile.order == TileOrder::kRgb;
  tile.each_group([&](int column, int row) {
    const int left = tile.left + column;
    const int y = frame == nullptr ? -1 : padded_position(tile.top + row, size.height, padding);
    const T* line = frame + std::int64_t{y} * size.width * 3;
    if (aligned && y >= 0 && left >= 0 && left < size.width) {
      const auto to = static_cast<unsigned>(__cvta_generic_to_shared(tile.at<T>(column, row)));
#pragma unroll
      for (int at = 0; at < 3 * kGroup * static_cast<int>(sizeof(T)); at += 16) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(to + at),
                     "l"(reinterpret_cast<const std::uint8_t*>(line + 3 * left) + at));
      }
      return;
    }
    if (y < 0 || (padding == PaddingMode::kZeros && (left < 0 || left >= size.width)))
      return tile.put_group<T>(column, row, {});
#pragma unroll 2
    for (int i = 0; i < kGroup; ++i) {
      const int x = padded_position(left + i, size.width, padding);
      float rgb[3] = {};
#pragma unroll
      for (int c = 0; c < 3; ++c) {
        if (x >= 0) rgb[c] = __ldg(line + 3 * x + c);
      }
      tile.put<T>(column + i, row, rgb);
    }
  });
}

__device__ unsigned shared_word(int address) {
  return *static_cast<const unsigned*>(__cvta_shared_to_generic(address));
}

/// The outputs of a block.
struct Block {
  int left, top;
  /// Of the first one's inputs in the tile.
  int margin;
  std::int64_t sample;
  int time;
};

template <class T, bool kLast>
__device__ __forceinline__ void multiply_tile(const Job& job, const Block& block) {
  constexpr int kFirstSlots = kLast ? kPixelSlots : kChannelSlots;
  constexpr int kSecondSlots = kLast ? kChannelSlots : kPixelSlots;
  const Tiling& tiling = job.tiling;
  const Convolution& layer = tiling.layer;
  const Size frame = tiling.frame;
  const int lane = threadIdx.x % 32, g = lane / 4, t = lane % 4;
  const int width = tiling.block.width;
  const int pixels = min(tiling.block.height, frame.height - block.top) * width;
  const int products = divide_up(pixels, Tiling::kWarpPixels) * tiling.channel_groups;
  const int row_bytes = layer.down.stride * tiling.tile.row_pitch() * sizeof(T);
  const int column_bytes = layer.across.stride * tiling.tile.pixel_pitch() * sizeof(T);
  const int first_byte = static_cast<int>(__cvta_generic_to_shared(shared_memory)) +
                         (block.margin * tiling.tile.pixel_pitch() - tiling.lead) * sizeof(T);
  const std::int64_t area = std::int64_t{frame.height} * frame.width;
  const std::int64_t corner =
      block.time * area + std::int64_t{block.top} * frame.width + block.left;
  const std::int64_t plane = area * tiling.times;
  T* const result = static_cast<T*>(job.output.data) + block.sample * plane * layer.channels +
                    corner * (kLast ? layer.channels : 1);

  for (int product = threadIdx.x / 32; product < products; product += blockDim.x / 32) {
    const int group = product % tiling.channel_groups;
    const int first_pixel = product / tiling.channel_groups * Tiling::kWarpPixels;
    const int first_channel = group * Tiling::kWarpChannels;
    int starts[kPixelSlots];
#pragma unroll
    for (int slot = 0; slot < kPixelSlots; ++slot) {
      const int pixel = min(first_pixel + row_of_slot(slot, g, !kLast), pixels - 1);
      const int row = tiling.by_block_width.quotient(pixel);
      starts[slot] = first_byte + row * row_bytes + (pixel - row * width) * column_bytes;
    }
    const float* bias =
        reinterpret_cast<const float*>(job.workspace + tiling.bias_start()) + first_channel;
    float sums[kFirstSlots / 2][kSecondSlots][4];
#pragma unroll
    for (int i = 0; i < kFirstSlots; ++i) {
#pragma unroll
      for (int j = 0; j < 2 * kSecondSlots; ++j)
        sums[i / 2][j / 2][i % 2 * 2 + j % 2] = __ldg(bias + (kLast ? 8 * t + j : 8 * i + g));
    }

    const int2* offsets = reinterpret_cast<const int2*>(job.workspace) + t;
    const uint4* weights = reinterpret_cast<const uint4*>(job.workspace + tiling.weights_start()) +
                           std::int64_t{group} * tiling.steps * 64 + lane;
    int2 offset = __ldg(offsets);
#pragma unroll 1
    for (int step = 0; step < tiling.steps; ++step, weights += 64) {
      uint2 of_channels[kChannelSlots], of_pixels[kPixelSlots];
#pragma unroll
      for (int pair = 0; pair < 2; ++pair) {
        const uint4 words = __ldg(weights + 32 * pair);
        of_channels[2 * pair] = {words.x, kLast ? words.y : words.z};
        of_channels[2 * pair + 1] = {kLast ? words.z : words.y, words.w};
      }
#pragma unroll
      for (int slot = 0; slot < kPixelSlots; ++slot)
        of_pixels[slot] = {shared_word(starts[slot] + offset.x),
                           shared_word(starts[slot] + offset.y)};
      // After the last step this reads a bias, which is not used.
      offset = __ldg(offsets += 4);
      if constexpr (kLast) {
        multiply_all<T>(of_pixels, of_channels, sums);
      } else {
        multiply_all<T>(of_channels, of_pixels, sums);
      }
    }

    // Calls `use` with each 8 neighbours that this lane has: those of row 8 slot + g, from `start`
    // + 8t.
    const auto each_eight = [&](const auto& use) {
#pragma unroll
      for (int slot = 0; slot < kFirstSlots; ++slot) {
#pragma unroll
        for (int part = 0; part < kSecondSlots / 4; ++part) {
          float values[8];
#pragma unroll
          for (int j = 0; j < 8; ++j)
            values[j] = sums[slot / 2][4 * part + j / 2][slot % 2 * 2 + j % 2];
          use(8 * slot, 32 * part, values);
        }
      }
    };
    // Calls `use` with an element's address, if it is in the result.
    const auto at = [&](int row, int along, const auto& use) {
      const int pixel = first_pixel + (kLast ? row : along),
                channel = first_channel + (kLast ? along : row);
      const int line = tiling.by_block_width.quotient(pixel), column = pixel - line * width;
      const int place = line * frame.width + column;
      if (pixel < pixels && column < frame.width - block.left && channel < layer.channels)
        use(result +
            (kLast ? std::int64_t{place} * layer.channels + channel : channel * plane + place));
    };
    if (tiling.vectors && width == frame.width) {
      const int pixel = first_pixel + (kLast ? g : 8 * t),
                channel = first_channel + (kLast ? 8 * t : g);
      const std::int64_t pitch = kLast ? layer.channels : plane;
      T* to = result + (kLast ? pixel * pitch + channel : channel * pitch + pixel);
      const int rows = kLast ? pixels - pixel : layer.channels - channel;
      const int length = kLast ? layer.channels - channel : pixels - pixel;
      each_eight([&](int row, int start, const float* values) {
        if (row < rows && start < length) store_eight(to + row * pitch + start, values);
      });
    } else if (tiling.vectors) {
      each_eight([&](int row, int start, const float* values) {
        at(row + g, start + 8 * t, [&](T* to) { store_eight(to, values); });
      });
    } else {
      // Through shared memory, so that a warp's stores are neighbours.
      float* staged = shared_at<float>(tiling.staging_start()) + threadIdx.x / 32 * 256;
      each_eight([&](int row, int start, const float* values) {
        store_eight(staged + 8 * lane, values);
        __syncwarp();
#pragma unroll 1
        for (int i = 0; i < 8; ++i)
          at(row + i, start + lane, [&](T* to) { *to = rounded<T>(staged[32 * i + lane]); });
        __syncwarp();
      });
    }
  }
}

template <SourceKind kKernel>
__global__ void __launch_bounds__(threads_for(kKernel, Tiling::kBlocks), Tiling::kBlocks)
    convolve_tiles(int first_frame, const __grid_constant__ KernelInput input,
                   const __grid_constant__ Job job) {
  const Tiling& tiling = job.tiling;
  const Convolution& layer = tiling.layer;
  const BlockPlace place(first_frame, tiling.block);
  const std::int64_t sample = place.frame / tiling.times;
  const int time = place.frame % tiling.times;
  const int left = place.left * layer.across.stride - layer.across.before;
  Tile tile{tiling.tile, left & -kGroup, place.top * layer.down.stride - layer.down.before};
  const auto bytes = static_cast<int>(tile.bytes());
#pragma unroll 1
  for (int tap = 0; tap < layer.time.kernel; ++tap, tile.start += bytes) {
    const int at =
        padded_position(time * layer.time.stride + tap * layer.time.dilation - layer.time.before,
                        input.frames, layer.padding);
    const std::int64_t frame = sample * input.frames + at;
    if (input.passes != nullptr && at >= 0) {
      fill_tile<kKernel>(tile, input.passes[frame], input.data, layer.time.kernel * bytes);
      continue;
    }
    with_float_type(tile.dtype, [&](auto type) {
      const auto* pixels = static_cast<const decltype(type)*>(input.data);
      load_tile(tile, at < 0 ? nullptr : pixels + frame * 3 * input.size.height * input.size.width,
                input.size, layer.padding);
    });
  }
  const bool placed = input.passes != nullptr && !layer.temporal;
  const Block block{place.left, place.top, left - tile.left,
                    placed ? input.passes[sample].slot : sample, time};
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
  with_float_type(tile.dtype, [&](auto type) {
    job.output.layout == ChannelOrder::kLast ? multiply_tile<decltype(type), true>(job, block)
                                             : multiply_tile<decltype(type), false>(job, block);
  });
}

}  // namespace

void convolve(const Convolution& convolution, const Weights& weights, const KernelInput& input,
              const KernelOutput& activations, void* workspace, Stream stream) {
  if (input.passes != nullptr &&
      is_pointwise(convolution, input.size, activations.dtype, activations.layout))
    return launch_pointwise(convolution, weights, input, activations, stream);
  const DType dtype = activations.dtype;
  const Tiling tiling(convolution, input, activations);
  const Job job{tiling, activations, static_cast<std::uint8_t*>(workspace)};
  const auto pack = dtype == DType::kFloat16    ? pack_weights<__half>
                    : dtype == DType::kBfloat16 ? pack_weights<__nv_bfloat16>
                                                : pack_weights<float>;
  pack<<<divide_up(tiling.channel_groups * tiling.steps * 64, kThreads), kThreads, 0,
         native(stream)>>>(job, weights);
  launched();
  launch_tiles(FRAMELOOM_KERNEL_FOR(convolve_tiles, tiling.kernel),
               {input.samples * tiling.times, tiling.frame, tiling.block, tiling.shared_bytes(),
                tiling.threads()},
               stream, input, job);
}

}  // namespace frameloom::gpu
