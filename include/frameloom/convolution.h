// The first layer of a model, apart from how it is run.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "frameloom/tensor.h"
#include "frameloom/transform.h"

namespace frameloom {

enum class PaddingMode : std::uint8_t { kZeros, kReflect, kReplicate, kCircular };
PaddingMode parse_padding_mode(std::string_view name);

/// A convolution of three input channels, with the meaning of torch's Conv2d or Conv3d.
struct Convolution {
  struct Axis {
    int kernel = 1;
    int stride = 1;
    int dilation = 1;
    /// Padding, which is added after normalization.
    int before = 0;
    int after = 0;

    constexpr int extent() const { return (kernel - 1) * dilation + 1; }
    /// The inputs that so many neighbouring outputs read.
    constexpr int reach(int outputs) const { return (outputs - 1) * stride + extent(); }
    constexpr int outputs(int inputs) const {
      return (inputs + before + after - extent() + stride) / stride;
    }
    bool operator==(const Axis&) const = default;
  };

  int channels = 1;
  Axis down;
  Axis across;
  /// Whether it takes whole clips, along `time`. Otherwise it takes each frame alone.
  bool temporal = false;
  Axis time;
  /// 1 or 3.
  int groups = 1;
  PaddingMode padding = PaddingMode::kZeros;

  /// Weights of one output channel.
  std::int64_t taps() const {
    return std::int64_t{3 / groups} * time.kernel * down.kernel * across.kernel;
  }
  /// Whether it cuts its input into blocks that neither overlap nor have padding.
  bool takes_patches() const;
  /// Such as "7x7 stride 2x2 padding 3x3 to 64". Equal only for equal convolutions.
  std::string text() const;
  /// Throws std::invalid_argument.
  void validate() const;
};

/// Borrowed parameters of any floating-point type, in the memory of the device that uses them.
struct Weights {
  /// [channels, 3 / groups, time, down, across]
  const void* kernel = nullptr;
  /// Elements between neighbours along each of those.
  std::array<std::int64_t, 5> strides{};
  /// Null for none.
  const void* bias = nullptr;
  DType dtype = DType::kFloat32;

  static Weights contiguous(const Convolution& convolution, const void* kernel, const void* bias,
                            DType dtype = DType::kFloat32);
};

/// A first layer that a loader applies to each picture as it leaves the decoder.
struct FixedLayer {
  Convolution convolution;
  /// Follows the query's.
  Transform transform;
  /// Contiguous, in the order of Weights::kernel.
  std::vector<float> kernel;
  /// Empty for none.
  std::vector<float> bias;
};

}  // namespace frameloom
