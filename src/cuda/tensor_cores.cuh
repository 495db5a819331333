// One warp's product of 64 outputs by 32 channels, straight from a tile.
//
// An operand is `slots` of 8 rows, and lane 4g + t holds words t and t + 4 of a step of row g of
// each. The dimension that is contiguous in the result is the instruction's second operand, in an
// order that leaves each lane with 8 neighbours to store.
#pragma once

#include "cuda/tile.cuh"

namespace frameloom::gpu {

constexpr int kPixelSlots = ConvolutionTiling::kWarpPixels / 8;
constexpr int kChannelSlots = ConvolutionTiling::kWarpChannels / 8;

/// Which pixel or channel is row `row` of a slot.
FRAMELOOM_ANYWHERE int row_of_slot(int slot, int row, bool contiguous) {
  return contiguous ? slot / 4 * 32 + row / 2 * 8 + slot % 4 * 2 + row % 2 : slot * 8 + row;
}

#define FRAMELOOM_MMA(shape_and_types)                                   \
  asm("mma.sync.aligned." shape_and_types                                \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])       \
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(second.x), "r"(second.y))

/// Two slots of the first operand by one of the second.
template <class T>
__device__ void multiply_add(uint2 upper, uint2 lower, uint2 second, float (&sums)[4]) {
  if constexpr (std::is_same_v<T, __half>) {
    FRAMELOOM_MMA("m16n8k16.row.col.f32.f16.f16.f32");
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    FRAMELOOM_MMA("m16n8k16.row.col.f32.bf16.bf16.f32");
  } else {
    FRAMELOOM_MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
  }
}

#undef FRAMELOOM_MMA

/// What TF32, which ignores the low 13 bits, loses of two floats.
__device__ inline uint2 remainders(uint2 words) {
  const auto rest = [](unsigned word) {
    return __float_as_uint(__uint_as_float(word) - __uint_as_float(word & ~0x1fffU));
  };
  return {rest(words.x), rest(words.y)};
}

template <class T, int kFirstSlots, int kSecondSlots>
__device__ void multiply_all(const uint2 (&first)[kFirstSlots], const uint2 (&second)[kSecondSlots],
                             float (&sums)[kFirstSlots / 2][kSecondSlots][4]) {
#pragma unroll
  for (int i = 0; i < kFirstSlots / 2; ++i) {
#pragma unroll
    for (int j = 0; j < kSecondSlots; ++j) {
      const uint2 upper = first[2 * i], lower = first[2 * i + 1];
      multiply_add<T>(upper, lower, second[j], sums[i][j]);
      if constexpr (sizeof(T) == 4) {  // Three products have the precision of float32.
        multiply_add<T>(remainders(upper), remainders(lower), second[j], sums[i][j]);
        multiply_add<T>(upper, lower, remainders(second[j]), sums[i][j]);
      }
    }
  }
}

}  // namespace frameloom::gpu
