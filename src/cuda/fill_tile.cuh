// The sampling pass: from planes to a tile. Around the frame, a tile is zero.
#pragma once

#include "cuda/check.h"
#include "cuda/resample.cuh"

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

/// For a FramePass that is unscaled.
template <class T>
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
  tile.each_group([&](int column, int row) {
    const int x = tile.left + column, y = tile.top + row;
    float rgb[kGroup][3] = {};
    if (x >= 0 && y >= 0 && x < size.width && y < size.height) {
      const uint2 ys = __ldg(reinterpret_cast<const uint2*>(luma + (top + y) * luma_stride + x));
      const uint2 uvs =
          __ldg(reinterpret_cast<const uint2*>(chroma + (top + y) / 2 * chroma_stride + x));
      const auto byte = [](uint2 bytes, int i) {
        return static_cast<float>((i < 4 ? bytes.x : bytes.y) >> i % 4 * 8 & 255);
      };
#pragma unroll
      for (int i = 0; i < kGroup; ++i)
        color.convert(byte(ys, i), byte(uvs, i & ~1), byte(uvs, i | 1), rgb[i]);
    }
    tile.put_group<T>(column, row, rgb);
  });
}

/// Writes what resample_tile() does not: padding, borders and a warped picture.
__device__ inline void fill_around(const Tile& tile, const FramePass& pass,
                                   const std::uint8_t* buffer) {
  const Mapping& mapping = pass.mapping;
  const Size canvas = mapping.canvas, content = mapping.content;
  const int left = tile.left - mapping.left, top = tile.top - mapping.top;
  const bool warps = pass.warps;
  const auto within = [](int x, int y, Size size) {
    return x >= 0 && y >= 0 && x < size.width && y < size.height;
  };
  if (!warps && within(left, top, content) &&
      within(left + tile.width - 1, top + tile.height - 1, content))
    return;
  for (int i = threadIdx.x; i < tile.width * tile.height; i += kThreads) {
    const int row = tile.groups.quotient(i / kGroup), column = i - row * tile.width;
    float3 rgb = {};
    if (within(left + column, top + row, content)) {
      if (!warps) continue;
      rgb = warp_pixel(pass, buffer, left + column, top + row);
    } else if (within(tile.left + column, tile.top + row, canvas)) {
      rgb = {pass.color.fill[0], pass.color.fill[1], pass.color.fill[2]};
    }
    with_type(tile.dtype, [&](auto type) {
      tile.put<decltype(type)>(column, row, {rgb.x, rgb.y, rgb.z});
    });
  }
}

/// `strips` is where kResamplingBytes of shared memory are free.
__device__ __forceinline__ void resample_tile(const Tile& tile, const FramePass& pass,
                                              const std::uint8_t* buffer, int strips) {
  const Mapping& mapping = pass.mapping;
  const PictureFormat& format = pass.format;
  const bool transpose = mapping.transpose;
  // The tile's corner and its part of the picture, along the stored axes.
  int2 corner = {tile.left - mapping.left, tile.top - mapping.top};
  int2 end = {min(corner.x + tile.width, mapping.content.width),
              min(corner.y + tile.height, mapping.content.height)};
  if (transpose) corner = {corner.y, corner.x}, end = {end.y, end.x};
  const int2 begin = {max(corner.x, 0), max(corner.y, 0)};
  if (begin.x >= end.x) return;
  const int columns = divide_up(end.x - begin.x, 32);
  const bool usual = format.bit_depth == 8 && format.chroma_shift_x == 1 &&
                     format.chroma_shift_y == 1 && !format.grey && !format.smooth_chroma &&
                     mapping.interpolation == Interpolation::kBilinear;
  float* strip = shared_at<float>(strips) + threadIdx.x / 32 * kStripRows * kStripPitch;
  for (int i = threadIdx.x / 32;; i += kWarps) {
    const int x = begin.x + i % columns * 32 + threadIdx.x % 32;
    const int y = begin.y + i / columns * kStripRows;
    if (y >= end.y) return;
    float coded[3][kStripRows] = {};
    const int column = min(x, end.x - 1);
    if (usual) {
      resample<std::uint8_t, true>(pass, buffer, column, y, end.y - 1, strip, coded);
    } else if (format.bit_depth == 8) {
      resample<std::uint8_t, false>(pass, buffer, column, y, end.y - 1, strip, coded);
    } else {
      resample<std::uint16_t, false>(pass, buffer, column, y, end.y - 1, strip, coded);
    }
    float rgb[kStripRows][3];
    if (pass.color.linear()) {
      const LinearColor color(pass.color);
#pragma unroll
      for (int row = 0; row < kStripRows; ++row)
        color.convert(coded[0][row], coded[1][row], coded[2][row], rgb[row]);
    } else {
#pragma unroll
      for (int row = 0; row < kStripRows; ++row) {
        const float3 own = convert_any(pass.color, {coded[0][row], coded[1][row], coded[2][row]});
        rgb[row][0] = own.x, rgb[row][1] = own.y, rgb[row][2] = own.z;
      }
    }
    with_type(tile.dtype, [&](auto type) {
#pragma unroll
      for (int row = 0; row < kStripRows; ++row) {
        const int along = x - corner.x, down = y + row - corner.y;
        if (x < end.x && y + row < end.y)
          tile.put<decltype(type)>(transpose ? down : along, transpose ? along : down, rgb[row]);
      }
    });
  }
}

/// Without kResamples, the pass must be unscaled.
template <bool kResamples>
__device__ __forceinline__ void fill_tile(const Tile& tile, const FramePass& pass,
                                          const void* planes, int strips) {
  const auto* buffer = static_cast<const std::uint8_t*>(planes);
  if (!kResamples || pass.unscaled)
    return with_type(tile.dtype,
                     [&](auto type) { convert_tile<decltype(type)>(tile, pass, buffer); });
  fill_around(tile, pass, buffer);
  if (!pass.warps) resample_tile(tile, pass, buffer, strips);
}

/// Where a block's tile is. The blocks go through the tiles of each frame in rows.
struct BlockPlace {
  __device__ BlockPlace(Size whole, Size part) {
    const unsigned columns = divide_up(whole.width, part.width);
    const unsigned tiles = columns * divide_up(whole.height, part.height);
    frame = blockIdx.x / tiles;
    left = (blockIdx.x - frame * tiles) % columns * part.width;
    top = (blockIdx.x - frame * tiles) / columns * part.height;
  }

  unsigned frame;
  int left, top;
};

/// One block for each tile of each frame.
template <class... Arguments>
void launch_tiles(void (*kernel)(Arguments...), std::int64_t frames, Size whole, Size part,
                  std::int64_t shared_bytes, Stream stream, const Arguments&... arguments) {
  const std::int64_t blocks =
      frames * divide_up(whole.width, part.width) * divide_up(whole.height, part.height);
  if (blocks == 0) return;
  if (blocks > INT32_MAX) throw DeviceError("CUDA cannot take so many pixels in one batch");
  // The limit belongs to the kernel and not to a launch, so every thread asks for the same.
  if (shared_bytes > 48 << 10)
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               capacity().shared_bytes),
          "reserve shared memory");
  kernel<<<blocks, kThreads, shared_bytes, native(stream)>>>(arguments...);
  check(cudaGetLastError(), "launch a kernel");
}

}  // namespace frameloom::gpu
