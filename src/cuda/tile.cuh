// A rectangle of finished pixels in shared memory, which one block fills and then consumes.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

#include "cuda/tiling.h"

namespace frameloom::gpu {

extern __shared__ uint4 shared_memory[];

template <class T>
__device__ T* shared_at(int bytes) {
  return reinterpret_cast<T*>(reinterpret_cast<std::uint8_t*>(shared_memory) + bytes);
}

/// Also brings the bytes around them into L2, for the next load.
__device__ inline uint4 load_source(const std::uint8_t* from) {
  uint4 bytes;
  asm("ld.global.nc.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
      : "=r"(bytes.x), "=r"(bytes.y), "=r"(bytes.z), "=r"(bytes.w)
      : "l"(from));
  return bytes;
}

/// Makes the compiler read through this again. It would otherwise hoist the reads out of long
/// loops, and spill them.
template <class T>
__device__ __forceinline__ const T& anew(const T& global) {
  auto address = __cvta_generic_to_global(&global);
  asm volatile("" : "+l"(address));
  return *static_cast<const T*>(__cvta_global_to_generic(address));
}
__device__ __forceinline__ int anew_value(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// Calls `use` with a value of the type.
template <class Use>
__device__ __forceinline__ void with_float_type(DType dtype, const Use& use) {
  if (dtype == DType::kFloat16) return use(__half());
  if (dtype == DType::kBfloat16) return use(__nv_bfloat16());
  use(float());
}
template <class Use>
__device__ __forceinline__ void with_type(DType dtype, const Use& use) {
  dtype == DType::kUint8 ? use(std::uint8_t()) : with_float_type(dtype, use);
}

template <class T>
__device__ T rounded(float value) {
  if constexpr (sizeof(T) == 1) {
    return __float2uint_rn(value);
  } else {
    return T(value);
  }
}

__device__ inline float element_at(const void* values, DType dtype, std::int64_t index) {
  float value = 0;
  with_float_type(dtype, [&](auto type) {
    value = static_cast<float>(static_cast<const decltype(type)*>(values)[index]);
  });
  return value;
}

/// The first 4 / sizeof(T) values.
template <class T>
__device__ unsigned packed_word(const float* values) {
  if constexpr (std::is_same_v<T, __half>) {
    const __half2 pair = __floats2half2_rn(values[0], values[1]);
    return reinterpret_cast<const unsigned&>(pair);
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    const __nv_bfloat162 pair = __floats2bfloat162_rn(values[0], values[1]);
    return reinterpret_cast<const unsigned&>(pair);
  } else if constexpr (sizeof(T) == 1) {
    return rounded<T>(values[0]) | rounded<T>(values[1]) << 8 | rounded<T>(values[2]) << 16 |
           rounded<T>(values[3]) << 24;
  } else {
    return __float_as_uint(values[0]);
  }
}

/// The first 16 / sizeof(T) values.
template <class T>
__device__ uint4 packed_vector(const float* values) {
  constexpr int kEach = 4 / sizeof(T);
  return {packed_word<T>(values), packed_word<T>(values + kEach),
          packed_word<T>(values + 2 * kEach), packed_word<T>(values + 3 * kEach)};
}

template <class T>
__device__ void store_eight(T* to, const float* values) {
  if constexpr (sizeof(T) == 1) {
    *reinterpret_cast<uint2*>(to) = {packed_word<T>(values), packed_word<T>(values + 4)};
  } else {
    reinterpret_cast<uint4*>(to)[0] = packed_vector<T>(values);
    if constexpr (sizeof(T) == 4) reinterpret_cast<uint4*>(to)[1] = packed_vector<T>(values + 4);
  }
}

/// A TileShape at its place in a frame.
struct Tile : TileShape {
  /// Of its corner in the frame. `left` is a multiple of kGroup.
  int left;
  int top;
  /// Bytes into shared memory.
  int start = 0;

  template <class T>
  __device__ T* at(int column, int row) const {
    return shared_at<T>(start) + row * row_pitch() + column * pixel_pitch();
  }

  template <class T>
  __device__ void put(int column, int row, const float (&rgb)[3]) const {
    T* to = at<T>(column, row);
#pragma unroll
    for (int c = 0; c < 3; ++c) to[c * channel_pitch()] = rounded<T>(rgb[c]);
    if (order == TileOrder::kRgbx) to[3] = rounded<T>(0);
  }

  /// Of 16 bits. `column` is even.
  template <class T>
  __device__ void put_pair(int column, int row, const float (&a)[3], const float (&b)[3]) const {
    const auto store = [to = at<T>(column, row)](int distance, float low, float high) {
      const float pair[] = {low, high};
      *reinterpret_cast<unsigned*>(to + distance) = packed_word<T>(pair);
    };
    if (order == TileOrder::kPlanar) {
      for (int c = 0; c < 3; ++c) store(c * channel_pitch(), a[c], b[c]);
    } else if (order == TileOrder::kRgb) {
      store(0, a[0], a[1]), store(2, a[2], b[0]), store(4, b[1], b[2]);
    } else {
      store(0, a[0], a[1]), store(2, a[2], 0), store(4, b[0], b[1]), store(6, b[2], 0);
    }
  }

  /// `column` is a multiple of kGroup.
  template <class T>
  __device__ void put_group(int column, int row, const float (&rgb)[kGroup][3]) const {
    T* to = at<T>(column, row);
    const auto store = [&](int parts, int distance, const auto& value_of) {
#pragma unroll
      for (int part = 0; part < parts; ++part) {
        float values[8];
#pragma unroll
        for (int i = 0; i < 8; ++i) values[i] = value_of(part, i);
        store_eight(to + part * distance, values);
      }
    };
    if (order == TileOrder::kPlanar) {
      store(3, channel_pitch(), [&](int part, int i) { return rgb[i][part]; });
    } else if (order == TileOrder::kRgb) {
      store(3, 8, [&](int part, int i) { return rgb[(8 * part + i) / 3][(8 * part + i) % 3]; });
    } else {
      store(4, 8, [&](int part, int i) { return i % 4 < 3 ? rgb[2 * part + i / 4][i % 4] : 0.F; });
    }
  }

  /// Shares the groups out among the block's threads.
  template <class Use>
  __device__ __forceinline__ void each_group(const Use& use) const {
#pragma unroll 1
    for (int i = threadIdx.x; i < groups.divisor * height; i += blockDim.x) {
      const int row = groups.quotient(i);
      use((i - row * groups.divisor) * kGroup, row);
    }
  }
};

}  // namespace frameloom::gpu
