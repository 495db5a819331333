#include <cstring>

#include "kernels/highway_kernel.h"
#include "kernels/sampler.h"

namespace frameloom {
namespace {

class CpuSampler final : public Sampler {
 public:
  void sample(const Surface& surface, std::span<const Target> targets) override {
    for (const auto& [pass, frame] : targets) sample_highway(*pass, surface, frame, scratch_);
  }
  void copy_planes(const Surface& surface, void* frame) override { pack_planes(surface, frame); }

 private:
  std::vector<float> scratch_;
};

}  // namespace

std::unique_ptr<Sampler> make_cpu_sampler() { return std::make_unique<CpuSampler>(); }

void pack_planes(const Surface& surface, void* frame) {
  auto* to = static_cast<std::uint8_t*>(frame);
  for (int plane = 0; plane < surface.format.plane_count(); ++plane) {
    const Size size = surface.format.plane_size(plane);
    const auto row_bytes = static_cast<std::size_t>(size.width) * surface.format.sample_bytes();
    const Plane& from = surface.planes[plane];
    for (int row = 0; row < size.height; ++row, to += row_bytes) {
      const std::uint8_t* samples = from.data + row * from.stride;
      if (from.step == 1) std::memcpy(to, samples, row_bytes);
      for (std::size_t x = 0; from.step > 1 && x < row_bytes; ++x) to[x] = samples[x * from.step];
    }
  }
}

}  // namespace frameloom
