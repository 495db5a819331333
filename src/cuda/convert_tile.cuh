// The sampling pass for frames that need only their colours converted.
#pragma once

#include "cuda/tile.cuh"

namespace frameloom::gpu {

/// convert_pixel() for a linear pipeline, with its numbers in registers.
struct LinearColor {
  __device__ explicit LinearColor(const ColorPipeline& color) {
#pragma unroll
    for (int c = 0; c < 3; ++c) {
#pragma unroll
      for (int i = 0; i < 4; ++i) matrix[c][i] = __ldg(&color.to_rgb[c][i]);
      scale[c] = __ldg(&color.scale[c]), bias[c] = __ldg(&color.bias[c]);
    }
  }

  __device__ void convert(float y, float u, float v, float (&out)[3]) const {
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      const float* row = matrix[c];
      const float value = fmaf(row[0], y, fmaf(row[1], u, fmaf(row[2], v, row[3])));
      out[c] = fmaf(__saturatef(value), scale[c], bias[c]);
    }
  }

  float matrix[3][4], scale[3], bias[3];
};

__device__ inline bool within(int x, int y, Size size) {
  return static_cast<unsigned>(x) < size.width && static_cast<unsigned>(y) < size.height;
}

/// Makes the bytes the first to leave L2, which also ends what read_ahead() asked for.
__device__ inline uint2 load_once(const std::uint8_t* from) {
  std::uint64_t policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  uint2 bytes;
  asm volatile("ld.global.nc.L2::cache_hint.v2.u32 {%0, %1}, [%2], %3;"
               : "=r"(bytes.x), "=r"(bytes.y)
               : "l"(from), "l"(policy));
  return bytes;
}

/// Reads that are spread among a stream of writes make the memory turn around each time, which
/// costs a tenth of its rate. So the first blocks of each `burst` of unscaled frames pull all their
/// planes into L2.
__device__ inline void read_ahead(const KernelInput& input, int frame, int burst) {
  if (burst == 0) return;
  const int lines = divide_up(input.size.width, 128), rows = input.size.height * 3 / 2;
  const int first = frame / burst * burst;
  const unsigned block = ((frame - first) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  if (block * kThreads >= burst * rows * lines) return;
  const unsigned line = block * kThreads + threadIdx.x;
  const unsigned own = line / lines / rows, row = line / lines % rows;
  if (own >= burst || first + own >= input.samples * input.frames) return;
  const FramePass& pass = input.passes[first + own];
  const bool chroma = row >= input.size.height;
  const int y =
      (static_cast<int>(pass.mapping.y.origin) >> chroma) + row - (chroma ? input.size.height : 0);
  const int x = static_cast<int>(pass.mapping.x.origin) + line % lines * 128;
  asm volatile("prefetch.global.L2::evict_last [%0];" ::"l"(
      static_cast<const std::uint8_t*>(input.data) + pass.planes[chroma].offset +
      y * pass.planes[chroma].stride + x));
}

/// For SourceKind::kUnscaled.
__device__ __forceinline__ void convert_tile(const Tile& tile, const FramePass& pass,
                                             const std::uint8_t* buffer) {
  const LinearColor color(pass.color);
  const Size size = pass.mapping.canvas;
  const int left = static_cast<int>(pass.mapping.x.origin);
  const int top = static_cast<int>(pass.mapping.y.origin);
  const std::uint8_t* luma = buffer + pass.planes[0].offset + left;
  const std::uint8_t* chroma = buffer + pass.planes[1].offset + left;
  const int luma_stride = static_cast<int>(pass.planes[0].stride);
  const int chroma_stride = static_cast<int>(pass.planes[1].stride);
  struct Group {
    int column, row;
    bool inside;
    uint2 ys, uvs;
  };
  const auto fetch = [&](int index) {
    const int row = tile.groups.quotient(index),
              column = (index - row * tile.groups.divisor) * kGroup;
    Group group{column, row, row < tile.height && within(tile.left + column, tile.top + row, size)};
    if (group.inside) {
      const int x = tile.left + column, y = top + tile.top + row;
      group.ys = load_once(luma + (y * luma_stride + x));
      group.uvs = load_once(chroma + ((y >> 1) * chroma_stride + x));
    }
    return group;
  };
  // Each group is loaded while the one before is converted.
  Group next = fetch(threadIdx.x);
#pragma unroll 1
  for (int index = threadIdx.x; next.row < tile.height;) {
    const Group own = next;
    next = fetch(index += blockDim.x);
    const auto byte = [](uint2 bytes, int k) {
      return static_cast<float>((k < 4 ? bytes.x : bytes.y) >> k % 4 * 8 & 255);
    };
    float rgb[kGroup][3] = {};
    if (own.inside) {
#pragma unroll
      for (int k = 0; k < kGroup; ++k)
        color.convert(byte(own.ys, k), byte(own.uvs, k & ~1), byte(own.uvs, k | 1), rgb[k]);
    }
    with_type(tile.dtype,
              [&](auto type) { tile.put_group<decltype(type)>(own.column, own.row, rgb); });
  }
}

}  // namespace frameloom::gpu
