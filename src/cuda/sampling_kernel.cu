#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "cuda/check.h"
#include "cuda/sampling_kernel.h"

namespace frameloom::gpu {
namespace {

constexpr int kThreads = 128;
/// The source columns that a block holds at a time.
constexpr int kTile = 2048;

struct Planes {
  Plane plane[3];
  int count;
};

template <class Sample>
__device__ Sample sample_at(const Plane& plane, int x, int y) {
  return __ldg(reinterpret_cast<const Sample*>(plane.data + y * plane.stride) + x * plane.step);
}

/// The block filters down the columns that its outputs need, into shared memory with coalesced
/// reads; then each thread filters across for its own output.
template <class Sample>
__device__ float filter(const Plane& plane, const DeviceTaps& across, const DeviceTaps& down, int x,
                        int y) {
  __shared__ float tile[kTile];
  const int start = across.starts[x];
  const int top = down.starts[y];
  if (across.width == 1 && down.width == 1) return sample_at<Sample>(plane, start, top);

  // Starts are not monotonic where zero weights were dropped, so the block looks at all of them.
  __shared__ int bounds[2];
  __syncthreads();
  if (threadIdx.x == 0) bounds[0] = bounds[1] = start;
  __syncthreads();
  const int lowest = __reduce_min_sync(~0U, start);
  const int highest = __reduce_max_sync(~0U, start);
  if (threadIdx.x % warpSize == 0) {
    atomicMin(&bounds[0], lowest);
    atomicMax(&bounds[1], highest);
  }
  __syncthreads();
  const int end = bounds[1] + across.width;

  const float* row_weights = down.weights + static_cast<std::int64_t>(y) * down.width;
  const float* column_weights = across.weights + static_cast<std::int64_t>(x) * across.width;
  float sum = 0;
  for (int left = bounds[0]; left < end; left += kTile) {
    const int right = min(left + kTile, end);
    for (int column = left + static_cast<int>(threadIdx.x); column < right; column += kThreads) {
      float value = 0;
#pragma unroll 4
      for (int tap = 0; tap < down.width; ++tap) {
        value += __ldg(row_weights + tap) *
                 static_cast<float>(sample_at<Sample>(plane, column, top + tap));
      }
      tile[column - left] = value;
    }
    __syncthreads();
    for (int column = max(start, left); column < min(start + across.width, right); ++column) {
      sum += __ldg(column_weights + column - start) * tile[column - left];
    }
    __syncthreads();
  }
  return sum;
}

__device__ void store(DType dtype, void* frame, std::int64_t at, float value) {
  switch (dtype) {
    case DType::kUint8:
      static_cast<std::uint8_t*>(frame)[at] = __float2uint_rn(value);
      break;
    case DType::kFloat16:
      static_cast<__half*>(frame)[at] = __float2half_rn(value);
      break;
    case DType::kBfloat16:
      static_cast<__nv_bfloat16*>(frame)[at] = __float2bfloat16_rn(value);
      break;
    default:
      static_cast<float*>(frame)[at] = value;
  }
}

__device__ void store_pixel(const DevicePass& pass, void* frame, int x, int y,
                            const float (&rgb)[3]) {
  const std::int64_t at =
      (static_cast<std::int64_t>(y) * pass.canvas.width + x) * pass.pixel_stride;
#pragma unroll
  for (int c = 0; c < 3; ++c) store(pass.dtype, frame, at + c * pass.channel_stride, rgb[c]);
}

/// Fills the borders of the output, and makes the rest too if it is warped.
template <class Sample>
__global__ void __launch_bounds__(kThreads)
    fill_or_warp(const __grid_constant__ DevicePass pass, const __grid_constant__ Planes planes,
                 void* frame) {
  const int x = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const int y = static_cast<int>(blockIdx.y);
  const int column = x - pass.left;
  const int row = y - pass.top;
  const bool inside =
      column >= 0 && row >= 0 && column < pass.content.width && row < pass.content.height;
  if (x >= pass.canvas.width || (inside && !pass.warps)) return;
  float coded[3] = {};
  float rgb[3] = {pass.color.fill[0], pass.color.fill[1], pass.color.fill[2]};
  if (inside && pass.warp.sample<Sample>(planes.plane, planes.count, column, row, coded))
    convert_pixel(pass.color, coded, rgb);
  store_pixel(pass, frame, x, y, rgb);
}

/// A block makes kThreads neighbouring outputs along the stored x axis.
template <class Sample>
__global__ void __launch_bounds__(kThreads)
    sample_frame(const __grid_constant__ DevicePass pass, const __grid_constant__ Planes planes,
                 void* frame) {
  const int x = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const int y = static_cast<int>(blockIdx.y);
  const int last = pass.x[0].count - 1;
  float coded[3] = {};
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    if (i < planes.count)
      coded[i] = filter<Sample>(planes.plane[i], pass.x[i > 0], pass.y[i > 0], min(x, last), y);
  }
  if (x > last) return;
  float rgb[3];
  convert_pixel(pass.color, coded, rgb);
  store_pixel(pass, frame, pass.left + (pass.transpose ? y : x),
              pass.top + (pass.transpose ? x : y), rgb);
}

template <class Sample>
__global__ void copy_plane(Plane plane, int width, int padding_bits, void* packed) {
  const int x = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const int y = static_cast<int>(blockIdx.y);
  if (x < width)
    static_cast<Sample*>(packed)[y * width + x] = sample_at<Sample>(plane, x, y) >> padding_bits;
}

dim3 grid_for(int width, int height) { return dim3((width + kThreads - 1) / kThreads, height); }

}  // namespace

void launch_sampling(const DevicePass& pass, const Surface& surface, void* frame, Stream stream) {
  const Planes planes{{surface.planes[0], surface.planes[1], surface.planes[2]},
                      surface.format.plane_count()};
  const bool bytes = surface.format.sample_bytes() == 1;
  if (pass.warps || pass.content != pass.canvas) {
    const auto kernel = bytes ? fill_or_warp<std::uint8_t> : fill_or_warp<std::uint16_t>;
    kernel<<<grid_for(pass.canvas.width, pass.canvas.height), kThreads, 0, native(stream)>>>(
        pass, planes, frame);
  }
  if (pass.x[0].count > 0) {
    const auto kernel = bytes ? sample_frame<std::uint8_t> : sample_frame<std::uint16_t>;
    kernel<<<grid_for(pass.x[0].count, pass.y[0].count), kThreads, 0, native(stream)>>>(
        pass, planes, frame);
  }
  check(cudaGetLastError(), "launch the sampling kernel");
}

void launch_plane_copy(const Surface& surface, void* frame, Stream stream) {
  const PictureFormat& format = surface.format;
  const auto kernel =
      format.sample_bytes() == 1 ? copy_plane<std::uint8_t> : copy_plane<std::uint16_t>;
  auto* packed = static_cast<std::uint8_t*>(frame);
  for (int i = 0; i < format.plane_count(); ++i) {
    const Size size = format.plane_size(i);
    kernel<<<grid_for(size.width, size.height), kThreads, 0, native(stream)>>>(
        surface.planes[i], size.width, surface.padding_bits, packed);
    packed += static_cast<std::size_t>(size.width) * size.height * format.sample_bytes();
  }
  check(cudaGetLastError(), "launch the plane copy");
}

}  // namespace frameloom::gpu
