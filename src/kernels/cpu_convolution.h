#pragma once

#include <functional>
#include <vector>

#include "kernels/batch_kernels.h"

namespace frameloom {

/// A convolution with its weights in the order that vector code reads them. Thread-safe.
class CpuConvolution {
 public:
  /// Channels that are computed together.
  static constexpr int kBlock = 16;

  CpuConvolution(const Convolution& convolution, const Weights& weights);

  struct Scratch {
    std::vector<float> frame, padded, row, channel;
  };
  /// Writes a frame of the sample, as floats with channels last.
  using Supply = std::function<void(int frame, float* pixels)>;
  /// Makes the activations of one sample, at its place among all of them.
  void run(const Supply& supply, int frames, Size size, std::int64_t sample,
           const KernelOutput& activations, Scratch& scratch) const;

 private:
  void pad(const Supply& supply, int frames, Size size, Scratch& scratch) const;

  Convolution convolution_;
  int blocks_;
  /// By block, time, row, column, colour and channel.
  std::vector<float> kernel_;
  std::vector<float> bias_;
};

}  // namespace frameloom
