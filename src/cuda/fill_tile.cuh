// The sampling pass: from planes to a tile. Around the frame, a tile is zero.
#pragma once

#include "cuda/resample_products.cuh"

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

/// Not inlined, since tone mapping is long.
static __device__ __noinline__ float3 convert_any(const ColorPipeline& color, float3 coded) {
  float rgb[3];
  convert_pixel(color, {coded.x, coded.y, coded.z}, rgb);
  return {rgb[0], rgb[1], rgb[2]};
}

static __device__ __noinline__ float3 warp_pixel(const FramePass& pass, const std::uint8_t* buffer,
                                                 int column, int row) {
  Plane planes[3];
  for (int i = 0; i < 3; ++i)
    planes[i] = {buffer + pass.planes[i].offset, pass.planes[i].stride, pass.planes[i].step};
  const int count = pass.format.grey ? 1 : 3;
  float coded[3] = {};
  const bool covered = pass.format.bit_depth > 8
                           ? pass.warp.sample<std::uint16_t>(planes, count, column, row, coded)
                           : pass.warp.sample<std::uint8_t>(planes, count, column, row, coded);
  const float* fill = pass.color.fill;
  return covered ? convert_any(pass.color, {coded[0], coded[1], coded[2]})
                 : float3{fill[0], fill[1], fill[2]};
}

__device__ inline bool within(int x, int y, Size size) {
  return static_cast<unsigned>(x) < size.width && static_cast<unsigned>(y) < size.height;
}

/// Makes the bytes the first to leave L2, which also ends what read_ahead() asked for.
__device__ inline uint2 load_once(const std::uint8_t* from) {
  std::uint64_t policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  uint2 bytes;
  asm volatile("ld.global.nc.L2::cache_hint.v2.u32 {%0, %1}, [%2], %3;" : "=r"(bytes.x), "=r"(bytes.y) : "l"(from), "l"(policy));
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
  const int y = (static_cast<int>(pass.mapping.y.origin) >> chroma) + row - (chroma ? input.size.height : 0);
  const int x = static_cast<int>(pass.mapping.x.origin) + line % lines * 128;
  asm volatile("prefetch.global.L2::evict_last [%0];" ::"l"(static_cast<const std::uint8_t*>(input.data) + pass.planes[chroma].offset + y * pass.planes[chroma].stride + x));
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
    const int row = tile.groups.quotient(index), column = (index - row * tile.groups.divisor) * kGroup;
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
      with_type(tile.dtype, [&](auto type) { tile.put_group<decltype(type)>(own.column, own.row, rgb); });
  }
}

/// Writes what resampling does not: padding, borders, and with kMayWarp a warped picture.
template <bool kMayWarp>
__device__ __forceinline__ void fill_around(const Tile& tile, const FramePass& pass, const std::uint8_t* buffer) {
  const Mapping& mapping = pass.mapping;
  const Size canvas = mapping.canvas, content = mapping.content;
  const int left = tile.left - mapping.left, top = tile.top - mapping.top;
  const bool warps = kMayWarp && pass.warps;
  if (!warps && within(left, top, content) &&
      within(left + tile.width - 1, top + tile.height - 1, content))
    return;
  tile.each_group([&](int first, int row) {
    if (!warps && within(left + first, top + row, content) && within(left + first + kGroup - 1, top + row, content))
      return;
    if (!within(tile.left + first, tile.top + row, canvas))
      return with_type(tile.dtype, [&](auto type) { tile.put_group<decltype(type)>(first, row, {}); });
#pragma unroll 1
    for (int column = first; column < first + kGroup; ++column) {
      float3 rgb = {};
      if (within(left + column, top + row, content)) {
        if (!warps) continue;
        rgb = warp_pixel(pass, buffer, left + column, top + row);
      } else if (within(tile.left + column, tile.top + row, canvas)) {
        rgb = {pass.color.fill[0], pass.color.fill[1], pass.color.fill[2]};
      }
      with_type(tile.dtype, [&](auto type) { tile.put<decltype(type)>(column, row, {rgb.x, rgb.y, rgb.z}); });
    }
  });
}

/// A tile's corner and its part of the picture, in outputs along the stored axes.
struct StoredPart {
  __device__ StoredPart(const Tile& tile, const Mapping& mapping)
      : corner{tile.left - mapping.left, tile.top - mapping.top},
        last{min(corner.x + tile.width, mapping.content.width) - 1,
             min(corner.y + tile.height, mapping.content.height) - 1},
        transpose(mapping.transpose) {
    if (transpose) corner = {corner.y, corner.x}, last = {last.y, last.x};
  }

  /// Shares pieces of this size out among the block's warps.
  template <class Use>
  __device__ __forceinline__ void each_piece(int width, int height, const Use& use) const {
    const int left = max(corner.x, 0);
    const int length = round_up(last.x + 1 - left, width);
    int2 at = {static_cast<int>(threadIdx.x / 32) * width, max(corner.y, 0)};
#pragma unroll 1
    for (; left <= last.x; at.x += blockDim.x / 32 * width) {
#pragma unroll 1
      while (at.x >= length) at = {at.x - length, at.y + height};
      if (at.y > last.y) return;
      use(int2{left + at.x, at.y});
    }
  }

  template <class T>
  __device__ void put(const Tile& tile, int x, int y, const float (&rgb)[3]) const {
    const int along = x - corner.x, down = y - corner.y;
    if (x <= last.x && y <= last.y) tile.put<T>(transpose ? down : along, transpose ? along : down, rgb);
  }

  int2 corner, last;
  bool transpose;
};

/// `strips` is where scratch_bytes() of shared memory are free.
__device__ __forceinline__ void resample_strips(const Tile& tile, const FramePass& pass,
                                                const std::uint8_t* buffer, int strips) {
  const StoredPart part(tile, pass.mapping);
  float* strip = shared_at<float>(strips) + threadIdx.x / 32 * kStripRows * kStripPitch;
  part.each_piece(32, kStripRows, [&](int2 at) {
    const int x = at.x + threadIdx.x % 32, column = min(x, part.last.x);
    float coded[3][kStripRows] = {}, rgb[kStripRows][3];
    if (pass.kind == SourceKind::kUsual && pass.mapping.interpolation == Interpolation::kBilinear) {
      resample<std::uint8_t, true>(anew(pass), buffer, column, at.y, part.last.y, strip, coded);
    } else if (pass.format.bit_depth == 8) {
      resample<std::uint8_t, false>(anew(pass), buffer, column, at.y, part.last.y, strip, coded);
    } else {
      resample<std::uint16_t, false>(anew(pass), buffer, column, at.y, part.last.y, strip, coded);
    }
    if (const ColorPipeline& pipeline = anew(pass.color); pipeline.linear()) {
      const LinearColor color(pipeline);
#pragma unroll
      for (int i = 0; i < kStripRows; ++i) color.convert(coded[0][i], coded[1][i], coded[2][i], rgb[i]);
    } else {
#pragma unroll
      for (int i = 0; i < kStripRows; ++i) {
        const float3 own = convert_any(pipeline, {coded[0][i], coded[1][i], coded[2][i]});
        rgb[i][0] = own.x, rgb[i][1] = own.y, rgb[i][2] = own.z;
      }
    }
    with_type(tile.dtype, [&](auto type) {
#pragma unroll
      for (int row = 0; row < kStripRows; ++row) part.put<decltype(type)>(tile, x, at.y + row, rgb[row]);
    });
  });
}

__device__ __forceinline__ void resample_squares(const Tile& tile, const FramePass& pass, const std::uint8_t* buffer) {
  const StoredPart part(tile, pass.mapping);
  part.each_piece(kSquare, kSquare, [&](int2 at) {
    const SquareValues values = pass.mapping.interpolation == Interpolation::kBicubic
                                    ? resample_square<true>(anew(pass), buffer, at, part.last, tile.tune)
                                    : resample_square<false>(anew(pass), buffer, at, part.last, tile.tune);
    float rgb[8][3];
    const LinearColor color(anew(pass.color));
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const auto& coded = values.coded[i / 4];
      color.convert(coded[0][i % 4], coded[1][i % 4], coded[2][i % 4], rgb[i]);
    }
    const int lane = anew_value(threadIdx.x % 32);
    const int x = at.x + lane / 4 * 2, top = at.y + lane % 4 * 2;
    const bool pairs = !part.transpose && (at.x - part.corner.x) % 2 == 0 && x < part.last.x;
    const auto put = [&](auto type) {
      using T = decltype(type);
#pragma unroll
      for (int row = 0; row < 4; ++row) {
        const int y = top + row / 2 * 8 + row % 2, i = row / 2 * 4 + row % 2;
        if (!pairs) {
          part.put<T>(tile, x, y, rgb[i]), part.put<T>(tile, x + 1, y, rgb[i + 2]);
        } else if (y <= part.last.y) {
          tile.put_pair<T>(x - part.corner.x, y - part.corner.y, rgb[i], rgb[i + 2]);
        }
      }
    };
    tile.dtype == DType::kFloat16 ? put(__half()) : put(__nv_bfloat16());
  });
}

/// A frame's pixels do not depend on kKernel, which is kernel_for() the whole batch.
template <SourceKind kKernel>
__device__ __forceinline__ void fill_tile(const Tile& tile, const FramePass& pass,
                                          const void* planes, int strips) {
  constexpr bool kAny = kKernel == SourceKind::kAny;
  const auto* buffer = static_cast<const std::uint8_t*>(planes);
  if (kKernel == SourceKind::kUnscaled || pass.kind == SourceKind::kUnscaled)
    return convert_tile(tile, pass, buffer);
  fill_around<kAny>(tile, pass, buffer);
  if (!kAny || kernel_for(pass.kind, tile.dtype) == SourceKind::kUsual) return resample_squares(tile, pass, buffer);
  if (!pass.warps) resample_strips(tile, pass, buffer, strips);
}

}  // namespace frameloom::gpu
