#pragma once

#include <optional>

#include "base/gpu.h"
#include "frameloom/first_layer.h"
#include "kernels/batch_kernels.h"

namespace frameloom {

/// Makes the device current if it is a GPU.
inline std::optional<gpu::Scope> scope_of(Device device) {
  if (device.kind != Device::kCuda) return std::nullopt;
  return std::optional<gpu::Scope>(std::in_place, device.index);
}

/// The batch as samples of the convolution: whole clips, or each frame alone.
inline KernelInput samples_for(const Convolution& convolution, const InputShape& shape,
                               const void* data, const void* table) {
  return {data,
          static_cast<const FramePass*>(table),
          convolution.temporal ? shape.samples : shape.frame_count(),
          convolution.temporal ? static_cast<int>(shape.frames) : 1,
          shape.size,
          shape.kind};
}

}  // namespace frameloom
