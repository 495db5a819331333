// Grids with one block for each tile.
#pragma once

#include <algorithm>

#include "cuda/check.h"
#include "cuda/tiling.h"

namespace frameloom::gpu {

/// Where a block's tile is.
struct BlockPlace {
  __device__ BlockPlace(int first_frame, Size part)
      : frame(first_frame + blockIdx.z),
        left(blockIdx.x * part.width),
        top(blockIdx.y * part.height) {}

  int frame, left, top;
};

struct Launch {
  std::int64_t frames;
  Size whole;
  Size part;
  std::int64_t shared_bytes;
  int threads;
};

/// The kernel takes its first frame, and then `arguments`.
template <class... Arguments>
void launch_tiles(void (*kernel)(int, Arguments...), const Launch& launch, Stream stream,
                  const Arguments&... arguments) {
  constexpr int kMostFrames = 65535;
  if (launch.frames > INT32_MAX - kMostFrames)
    throw DeviceError("CUDA cannot take so many frames in one batch");
  // The limit belongs to the kernel and not to a launch, so every thread asks for the same.
  if (launch.shared_bytes > 48 << 10)
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               capacity().shared_bytes),
          "reserve shared memory");
  for (int first = 0; first < launch.frames; first += kMostFrames) {
    const dim3 grid(divide_up(launch.whole.width, launch.part.width),
                    divide_up(launch.whole.height, launch.part.height),
                    std::min<std::int64_t>(launch.frames - first, kMostFrames));
    kernel<<<grid, launch.threads, launch.shared_bytes, native(stream)>>>(first, arguments...);
    launched();
  }
}

/// The instance of a kernel template for a SourceKind.
#define FRAMELOOM_KERNEL_FOR(kernel, kind)                         \
  ((kind) == SourceKind::kUnscaled ? kernel<SourceKind::kUnscaled> \
   : (kind) == SourceKind::kUsual  ? kernel<SourceKind::kUsual>    \
                                   : kernel<SourceKind::kAny>)

}  // namespace frameloom::gpu
