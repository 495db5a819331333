#pragma once

#include <memory>
#include <vector>

#include "kernels/sampler.h"

namespace frameloom {

/// A worker's means of writing frames: a sampler and the passes that it used last. Leased from a
/// pool for one run.
class Lane {
 public:
  /// For a GPU, needs a gpu::Scope.
  static std::shared_ptr<Lane> lease(Device device);
  explicit Lane(Device device);

  Sampler& sampler() { return *sampler_; }
  const std::shared_ptr<const SamplingPass>& pass(const Mapping& mapping,
                                                  const PictureFormat& format,
                                                  const ColorPipeline& color, DType dtype,
                                                  ChannelOrder layout);

 private:
  struct CachedPass {
    int chroma_shift_x;
    int chroma_shift_y;
    bool smooth_chroma;
    Size size;
    std::shared_ptr<const SamplingPass> pass;
  };

  /// -1 for host memory.
  int gpu_;
  std::unique_ptr<Sampler> sampler_;
  std::vector<CachedPass> passes_;
};

}  // namespace frameloom
