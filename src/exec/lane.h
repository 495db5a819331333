#pragma once

#include <memory>

#include "kernels/sampler.h"

namespace frameloom {

/// A worker's means of writing frames: a sampler that is leased from a pool for one run.
class Lane {
 public:
  /// For a GPU, needs a gpu::Scope.
  static std::shared_ptr<Lane> lease(Device device);
  explicit Lane(Device device);

  Sampler& sampler() { return *sampler_; }

 private:
  /// -1 for host memory.
  int gpu_;
  std::unique_ptr<Sampler> sampler_;
};

}  // namespace frameloom
