// The vector code of CpuConvolution.
#pragma once

#include <cstddef>
#include <span>

#include "frameloom/tensor.h"

namespace frameloom {

/// Between floats and any floating-point type.
void widen_row(const void* from, DType dtype, std::span<float> to);
void narrow_row(std::span<const float> from, DType dtype, void* to);

struct RowProduct {
  /// Output x reads pixels[x * step + offset], for each of `offsets`.
  const float* pixels;
  std::ptrdiff_t step;
  std::ptrdiff_t outputs;
  std::span<const std::ptrdiff_t> offsets;
  /// By block of channels, offset and channel.
  const float* kernel;
  /// Whole blocks.
  std::span<const float> bias;
};
/// Writes as many channels for each output as there are biases.
void convolve_row(const RowProduct& row, float* to);

}  // namespace frameloom
