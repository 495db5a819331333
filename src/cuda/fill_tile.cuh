// The sampling pass: from planes to a tile. Around the frame, a tile is zero.
#pragma once

#include "cuda/convert_tile.cuh"
#include "cuda/resample.cuh"
#include "cuda/resample_products.cuh"

namespace frameloom::gpu {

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

/// Writes what resampling does not: padding, borders, and with kMayWarp a warped picture.
template <bool kMayWarp>
__device__ __forceinline__ void fill_around(const Tile& tile, const FramePass& pass,
                                            const std::uint8_t* buffer) {
  const Mapping& mapping = pass.mapping;
  const Size canvas = mapping.canvas, content = mapping.content;
  const int left = tile.left - mapping.left, top = tile.top - mapping.top;
  const bool warps = kMayWarp && pass.warps;
  if (!warps && within(left, top, content) &&
      within(left + tile.width - 1, top + tile.height - 1, content))
    return;
  tile.each_group([&](int first, int row) {
    if (!warps && within(left + first, top + row, content) &&
        within(left + first + kGroup - 1, top + row, content))
      return;
    if (!within(tile.left + first, tile.top + row, canvas))
      return with_type(tile.dtype,
                       [&](auto type) { tile.put_group<decltype(type)>(first, row, {}); });
#pragma unroll 1
    for (int column = first; column < first + kGroup; ++column) {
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
    if (x <= last.x && y <= last.y)
      tile.put<T>(transpose ? down : along, transpose ? along : down, rgb);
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
      for (int i = 0; i < kStripRows; ++i)
        color.convert(coded[0][i], coded[1][i], coded[2][i], rgb[i]);
    } else {
#pragma unroll
      for (int i = 0; i < kStripRows; ++i) {
        const float3 own = convert_any(pipeline, {coded[0][i], coded[1][i], coded[2][i]});
        rgb[i][0] = own.x, rgb[i][1] = own.y, rgb[i][2] = own.z;
      }
    }
    with_type(tile.dtype, [&](auto type) {
#pragma unroll
      for (int row = 0; row < kStripRows; ++row)
        part.put<decltype(type)>(tile, x, at.y + row, rgb[row]);
    });
  });
}

__device__ __forceinline__ void resample_squares(const Tile& tile, const FramePass& pass,
                                                 const std::uint8_t* buffer) {
  const StoredPart part(tile, pass.mapping);
  part.each_piece(kSquare, kSquare, [&](int2 at) {
    const SquareValues values = pass.mapping.interpolation == Interpolation::kBicubic
                                    ? resample_square<true>(anew(pass), buffer, at, part.last)
                                    : resample_square<false>(anew(pass), buffer, at, part.last);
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
  if (!kAny || (kernel_for(pass.kind, tile.dtype) == SourceKind::kUsual && !pass.exact))
    return resample_squares(tile, pass, buffer);
  if (!pass.warps) resample_strips(tile, pass, buffer, strips);
}

}  // namespace frameloom::gpu
