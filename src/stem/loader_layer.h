#pragma once

#include <memory>

#include "frameloom/first_layer.h"
#include "kernels/sampler.h"

namespace frameloom {

/// A FixedLayer on the device of a loader. Thread-safe.
class LoaderLayer {
 public:
  LoaderLayer(const FixedLayer& fixed, const Output& output);

  TensorSpec output(const InputShape& input) const { return layer_.output(input, device_); }
  /// Null if it needs several frames at once, or cannot be fused.
  std::shared_ptr<const ResidentLayer> for_surfaces() const { return fuses_ ? resident_ : nullptr; }
  /// Otherwise: from pixels with channels last. The result is complete when it returns.
  void convolve(const Tensor& pixels, const InputShape& shape, const Tensor& activations,
                int threads) const;

 private:
  FirstLayer layer_;
  ChannelOrder layout_;
  Device device_;
  std::shared_ptr<const ResidentLayer> resident_;
  bool fuses_;
};

/// Its shape and a hash of its weights, for a manifest.
std::string fingerprint(const FixedLayer& layer);

}  // namespace frameloom
