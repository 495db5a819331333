// The antialiased filter as two banded products on tensor cores, for 8-bit 4:2:0 and results of 16
// bits. Its weights and the values between its passes are float16, which costs about a tenth of a
// level. A warp makes 16 x 16 outputs along the stored axes, and needs no shared memory.
//
// A word of a row is 4 pixels of luma, or the U V U V of the same 4, so one set of weights serves
// both planes. Bytes are multiplied as they are, as denormal halves.
#pragma once

#include "cuda/tensor_cores.cuh"

namespace frameloom::gpu {

constexpr unsigned kTwoOnes = 0x3c003c00;

/// Of 4 neighbouring pixels: the first and third, and the second and fourth.
struct Quad {
  __device__ unsigned of_chroma() const {
    const __half2 sum =
        __hadd2(reinterpret_cast<const __half2&>(even), reinterpret_cast<const __half2&>(odd));
    return reinterpret_cast<const unsigned&>(sum);
  }

  unsigned even, odd;
};

/// The weights of a lane's two outputs along one axis.
struct QuadWeigher {
  /// Positions count from `begin`, which is a multiple of `alignment`.
  __device__ QuadWeigher(const AxisFilter& filter, int one, int other, int alignment) {
    const Footprint prints[] = {filter.footprint(one), filter.footprint(other)};
    begin = __reduce_min_sync(~0U, min(prints[0].first, prints[1].first)) & -alignment;
    last = __reduce_max_sync(~0U, max(prints[0].last, prints[1].last));
    narrowing = static_cast<float>(filter.narrowing);
    for (int i = 0; i < 2; ++i) centers[i] = static_cast<float>(prints[i].center - 0.5 - begin);
    window_middle = 0.5F * static_cast<float>(filter.lowest + filter.highest - 2 * begin);
    window_reach = 0.5F * static_cast<float>(filter.highest - filter.lowest + 2);
  }

  /// For the pixels from `at + ahead`.
  template <bool kCubic>
  __device__ void weigh(float at, int ahead, Quad (&quads)[2]) const {
    float weights[2][4];
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const auto step = static_cast<float>(ahead + k);
      const float visible = __saturatef(window_reach - fabsf(at - window_middle + step));
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const float distance = fmaf(step, narrowing, (at - centers[i]) * narrowing);
        weights[i][k % 2 * 2 + k / 2] = kCubic ? visible * filter_weight(true, distance)
                                               : __saturatef(visible - fabsf(distance));
      }
    }
#pragma unroll
    for (int i = 0; i < 2; ++i)
      quads[i] = {packed_word<__half>(weights[i]), packed_word<__half>(weights[i] + 2)};
  }

  int begin, last;
  float narrowing, centers[2], window_middle, window_reach;
};

__device__ inline unsigned even_bytes(unsigned word) { return word & 0x00ff00ff; }
__device__ inline unsigned odd_bytes(unsigned word) { return __byte_perm(word, 0, 0x4341); }
__device__ inline unsigned word_of(const uint4& bytes, int i) {
  return i == 0 ? bytes.x : i == 1 ? bytes.y : i == 2 ? bytes.z : bytes.w;
}

/// 32 rows filtered across, as first operands: luma's even rows, its odd rows, U and V. The values
/// are centred on 128, where halves are finest.
struct Slab {
  uint2 upper[4], lower[4];
};

/// Lane 4g + t reads 16 of each 64 bytes, of chroma rows g and g + 8 and the luma rows over them.
template <bool kCubic>
__device__ __forceinline__ Slab filter_across(const FramePass& pass, const std::uint8_t* buffer,
                                              const QuadWeigher& across, int top, int last_row) {
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const std::uint8_t* luma = buffer + pass.planes[0].offset + across.begin;
  const std::uint8_t* chroma = buffer + pass.planes[1].offset + across.begin;
  // Rows and columns past the last have no weight, so they repeat it.
  int rows[3][2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = top + 16 * half + 2 * g;
    for (int odd = 0; odd < 2; ++odd)
      rows[odd][half] = min(row + odd, last_row) * static_cast<int>(pass.planes[0].stride);
    rows[2][half] = min(row, last_row) / 2 * static_cast<int>(pass.planes[1].stride);
  }
  const int length = across.last - across.begin;
  // The weights' totals come from products with ones: luma's in even columns, and chroma's in odd.
  float sums[4][2][4] = {}, totals[4] = {};
  const unsigned for_luma = g % 2 == 0 ? kTwoOnes : 0, for_chroma = for_luma ^ kTwoOnes;
#pragma unroll 1
  for (int x = 16 * t; x - 16 * t <= length; x += 64) {
    uint4 bytes[3][2];
#pragma unroll
    for (int i = 0; i < 6; ++i)
      bytes[i / 2][i % 2] =
          load_source((i < 4 ? luma : chroma) + (rows[i / 2][i % 2] + min(x, length & -16)));
#pragma unroll
    for (int word = 0; word < 4; word += 2) {
      Quad quads[2][2];
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        across.weigh<kCubic>(static_cast<float>(x), 4 * (word + j), quads[j]);
        const uint2 upper = {quads[j][0].even, quads[j][0].odd},
                    lower = {quads[j][1].even, quads[j][1].odd};
        multiply_add<__half>(upper, lower, {for_luma, for_luma}, totals);
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const unsigned own = word_of(bytes[i / 2][i % 2], word + j);
          multiply_add<__half>(upper, lower, {even_bytes(own), odd_bytes(own)}, sums[i / 2][i % 2]);
        }
      }
      const uint2 upper = {quads[0][0].of_chroma(), quads[1][0].of_chroma()};
      const uint2 lower = {quads[0][1].of_chroma(), quads[1][1].of_chroma()};
      multiply_add<__half>(upper, lower, {for_chroma, for_chroma}, totals);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const unsigned one = word_of(bytes[2][half], word),
                       next = word_of(bytes[2][half], word + 1);
        multiply_add<__half>(upper, lower, {even_bytes(one), even_bytes(next)}, sums[2][half]);
        multiply_add<__half>(upper, lower, {odd_bytes(one), odd_bytes(next)}, sums[3][half]);
      }
    }
  }
  Slab slab;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const auto centred = [&](int half, int from) {
      const float scale = __fdividef(0x1p24F, totals[from + i / 2]);
      const float pair[] = {fmaf(sums[i][half][from], scale, -128),
                            fmaf(sums[i][half][from + 1], scale, -128)};
      return packed_word<__half>(pair);
    };
    slab.upper[i] = {centred(0, 0), centred(1, 0)};
    slab.lower[i] = {centred(0, 2), centred(1, 2)};
  }
  return slab;
}

/// Where lane 4g + t has its outputs in the square: element i of a half is column 2g + i / 2 of row
/// 8 half + 2t + i % 2.
struct SquareValues {
  float coded[2][3][4];
};

/// From `corner`, repeating the outputs at `last`.
template <bool kCubic>
__device__ __forceinline__ SquareValues resample_square(const FramePass& pass,
                                                        const std::uint8_t* buffer, int2 corner,
                                                        int2 last) {
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const QuadWeigher across(pass.x, min(corner.x + 2 * g, last.x), min(corner.x + 2 * g + 1, last.x),
                           16);
  const QuadWeigher down(pass.y, min(corner.y + g, last.y), min(corner.y + g + 8, last.y), 2);
  SquareValues values = {};
  float totals[4] = {};
#pragma unroll 1
  for (int top = down.begin; top <= down.last; top += 32) {
    const Slab slab = filter_across<kCubic>(anew(pass), buffer, across, top, down.last);
    Quad near[2], far[2];
    down.weigh<kCubic>(static_cast<float>(top - down.begin + 4 * t), 0, near);
    down.weigh<kCubic>(static_cast<float>(top - down.begin + 4 * t), 16, far);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const uint2 weights[] = {{near[half].even, far[half].even},
                               {near[half].odd, far[half].odd},
                               {near[half].of_chroma(), far[half].of_chroma()}};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        multiply_add<__half>(slab.upper[i], slab.lower[i], weights[min(i, 2)],
                             values.coded[half][max(i - 1, 0)]);
        const unsigned upper = half == 0 ? kTwoOnes : 0, lower = upper ^ kTwoOnes;
        if (i < 2) multiply_add<__half>({upper, upper}, {lower, lower}, weights[i], totals);
      }
    }
  }
#pragma unroll
  for (int half = 0; half < 2; ++half) {
#pragma unroll
    for (int i = 0; i < 12; ++i) {
      float& value = values.coded[half][i / 4][i % 4];
      value = fmaf(value, __fdividef(1, totals[2 * half + i % 2]), 128);
    }
  }
  return values;
}

}  // namespace frameloom::gpu
