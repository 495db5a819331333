#pragma once

#include <cstdint>

#include "base/surface.h"
#include "frameloom/tensor.h"
#include "transform/warp_math.h"

namespace frameloom::gpu {

/// Taps, with the tables in GPU memory.
struct DeviceTaps {
  const std::int32_t* starts = nullptr;
  const float* weights = nullptr;
  int count = 0;
  int width = 0;
};

/// A SamplingPass in the form that the kernel takes.
struct DevicePass {
  /// For luma and for chroma.
  DeviceTaps x[2];
  DeviceTaps y[2];
  WarpPass warp;
  bool warps = false;
  bool transpose = false;
  ColorPipeline color;
  DType dtype = DType::kUint8;
  /// As in Mapping.
  Size canvas;
  Size content;
  int left = 0;
  int top = 0;
  /// Output elements between neighbouring pixels, and between channels.
  std::int64_t pixel_stride = 0;
  std::int64_t channel_stride = 0;
};

/// Both take a surface in GPU memory, and only queue their work.
void launch_sampling(const DevicePass& pass, const Surface& surface, void* frame, Stream stream);
void launch_plane_copy(const Surface& surface, void* frame, Stream stream);

}  // namespace frameloom::gpu
