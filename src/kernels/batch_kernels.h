// Kernels over many frames at once, for the CPU and for a GPU.
#pragma once

#include "frameloom/convolution.h"
#include "frameloom/output.h"
#include "kernels/frame_pass.h"

namespace frameloom {

/// What a kernel reads. A convolution that is not temporal takes one frame as a sample.
struct KernelInput {
  const void* data = nullptr;
  /// One for each frame. If null, `data` is pixels of the result's type, with channels last.
  const FramePass* passes = nullptr;
  std::int64_t samples = 0;
  int frames = 1;
  Size size;
  /// The most general among the passes.
  SourceKind kind = SourceKind::kAny;
};

/// What a kernel writes.
struct KernelOutput {
  void* data = nullptr;
  DType dtype = DType::kUint8;
  ChannelOrder layout = ChannelOrder::kFirst;
};

/// Has sampling write patch by patch, as sample_patches() describes.
struct Patching {
  int frames = 1;
  Size size;
  /// 0 for whole frames.
  std::int64_t pitch = 0;
};

/// The input that a position reads along an axis of `length`, or -1 for a zero.
FRAMELOOM_ANYWHERE int padded_position(int at, int length, PaddingMode mode) {
  if (at >= 0 && at < length) return at;
  if (mode == PaddingMode::kReplicate) return at < 0 ? 0 : length - 1;
  if (mode == PaddingMode::kReflect) at = at < 0 ? -at : 2 * (length - 1) - at;
  if (mode == PaddingMode::kCircular) at += at < 0 ? length : -length;
  return at >= 0 && at < length ? at : -1;
}

/// The element of `weights` that takes `colour` to `channel`, or -1 if they are in other groups.
FRAMELOOM_ANYWHERE std::int64_t weight_index(const Convolution& convolution, const Weights& weights,
                                             int channel, int colour, int time, int row,
                                             int column) {
  const bool grouped = convolution.groups > 1;
  if (grouped && channel / (convolution.channels / 3) != colour) return -1;
  return channel * weights.strides[0] + (grouped ? 0 : colour * weights.strides[1]) +
         time * weights.strides[2] + row * weights.strides[3] + column * weights.strides[4];
}

inline constexpr int kMostPointwiseChannels = 128;

/// Whether a GPU runs it from passes with the kernel for 1x1, which needs no workspace.
inline bool is_pointwise(const Convolution& convolution, Size input, DType dtype,
                         ChannelOrder layout) {
  const Convolution::Axis same;
  const int along = layout == ChannelOrder::kLast ? convolution.channels : input.width;
  return convolution.time == same && convolution.down == same && convolution.across == same &&
         convolution.channels <= kMostPointwiseChannels && along * size_of(dtype) % 16 == 0;
}

class CpuConvolution;

namespace cpu {
void sample(const KernelInput& input, const KernelOutput& pixels, const Patching& patching,
            int threads);
void convolve(const CpuConvolution& convolution, const KernelInput& input,
              const KernelOutput& activations, int threads);
}  // namespace cpu

/// These need a Scope and planes laid out as KeptFrames describes, and only queue their work.
namespace gpu {
void sample(const KernelInput& input, const KernelOutput& pixels, const Patching& patching,
            Stream stream);
/// Whether the inputs of one output fit in shared memory.
bool can_convolve(const Convolution& convolution, DType dtype, SourceKind kind);
std::size_t convolution_workspace(const Convolution& convolution, DType dtype);
/// From passes, the padding must be zeros.
void convolve(const Convolution& convolution, const Weights& weights, const KernelInput& input,
              const KernelOutput& activations, void* workspace, Stream stream);
}  // namespace gpu

}  // namespace frameloom
