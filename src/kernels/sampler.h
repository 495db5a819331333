#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/gpu.h"
#include "kernels/batch_kernels.h"

namespace frameloom {

/// A FixedLayer as the kernels of one device take it.
struct ResidentLayer {
  Convolution convolution;
  Weights weights;
  /// Owns what `weights` points to.
  std::shared_ptr<const void> memory;
  /// For host memory.
  std::shared_ptr<const CpuConvolution> on_cpu;
};

/// Writes surfaces into one kind of memory, and owns the scratch space for it. Each call returns
/// once the result is complete and the surface may be reused. Not thread-safe.
class Sampler {
 public:
  virtual ~Sampler() = default;

  struct Target {
    Mapping mapping;
    ColorPipeline color;
    /// The frame's position in the result.
    std::int64_t slot = 0;
  };
  /// Makes any number of frames of one size from one surface: their pixels, or with a `layer` that
  /// can be fused, its activations.
  virtual void sample(const Surface& surface, std::span<const Target> targets,
                      const KernelOutput& result, const ResidentLayer* layer = nullptr) = 0;
  /// Leaves out the padding of samples, and zeroes that of rows.
  virtual void copy_planes(const Surface& surface, const PlaneLayouts& layouts, void* buffer) = 0;
  /// The stream that it works on, if it uses a GPU.
  virtual Stream stream() const { return nullptr; }
};

/// For host memory, by the best instruction set that this CPU has.
std::unique_ptr<Sampler> make_cpu_sampler();
std::string cpu_kernel_name();

/// For a GPU's memory. Host surfaces are uploaded as they are. Needs a gpu::Scope, to make and use.
std::unique_ptr<Sampler> make_gpu_sampler(int device);

/// Sampler::copy_planes for host memory, whose layouts have neither steps nor padding.
void pack_planes(const Surface& surface, const PlaneLayouts& layouts, void* buffer);

}  // namespace frameloom
