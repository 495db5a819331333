#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/gpu.h"
#include "kernels/sampling_pass.h"

namespace frameloom {

/// Writes surfaces into one kind of memory, and owns the scratch space for it. Each call returns
/// once the result is complete and the surface may be reused. Not thread-safe.
class Sampler {
 public:
  virtual ~Sampler() = default;

  struct Target {
    std::shared_ptr<const SamplingPass> pass;
    void* frame;
  };
  /// Makes any number of frames from one surface.
  virtual void sample(const Surface& surface, std::span<const Target> targets) = 0;
  /// Packs the planes one after another, with no padding of rows or samples.
  virtual void copy_planes(const Surface& surface, void* frame) = 0;
  /// The stream that it works on, if it uses a GPU.
  virtual Stream stream() const { return nullptr; }
};

/// For host memory, by the best instruction set that this CPU has.
std::unique_ptr<Sampler> make_cpu_sampler();
std::string cpu_kernel_name();

/// For a GPU's memory. Host surfaces are uploaded as they are. Needs a gpu::Scope, to make and use.
std::unique_ptr<Sampler> make_gpu_sampler(int device);

/// Sampler::copy_planes for host memory.
void pack_planes(const Surface& surface, void* frame);

}  // namespace frameloom
