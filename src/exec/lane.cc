#include "exec/lane.h"

#include <algorithm>

#include "base/pool.h"
#include "base/process.h"

namespace frameloom {
namespace {

constexpr std::size_t kCachedPasses = 8;

struct IdleLanes : Pool<Lane> {
  static constexpr std::size_t kMost = 256;
  IdleLanes() : Pool(kMost) {}
};

int gpu_of(Device device) { return device.kind == Device::kCuda ? device.index : -1; }

}  // namespace

Lane::Lane(Device device)
    : gpu_(gpu_of(device)), sampler_(gpu_ < 0 ? make_cpu_sampler() : make_gpu_sampler(gpu_)) {}

std::shared_ptr<Lane> Lane::lease(Device device) {
  auto lane =
      per_process<IdleLanes>().take([&](Lane& idle) { return idle.gpu_ == gpu_of(device); });
  if (!lane) lane = std::make_unique<Lane>(device);
  return {lane.release(),
          [](Lane* done) { per_process<IdleLanes>().put(std::unique_ptr<Lane>(done), 1); }};
}

const std::shared_ptr<const SamplingPass>& Lane::pass(const Mapping& mapping,
                                                      const PictureFormat& format,
                                                      const ColorPipeline& color, DType dtype,
                                                      ChannelOrder layout) {
  const auto found = std::ranges::find_if(passes_, [&](const CachedPass& cached) {
    const SamplingPass& pass = *cached.pass;
    return pass.mapping == mapping && cached.chroma_shift_x == format.chroma_shift_x &&
           cached.chroma_shift_y == format.chroma_shift_y &&
           cached.smooth_chroma == format.smooth_chroma && cached.size == format.size &&
           pass.color == color && pass.dtype == dtype && pass.layout == layout;
  });
  if (found != passes_.end()) return found->pass;
  if (passes_.size() == kCachedPasses) passes_.erase(passes_.begin());
  passes_.push_back({format.chroma_shift_x, format.chroma_shift_y, format.smooth_chroma,
                     format.size,
                     std::make_shared<SamplingPass>(mapping, format, color, dtype, layout)});
  return passes_.back().pass;
}

}  // namespace frameloom
