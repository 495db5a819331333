#include "exec/lane.h"

#include "base/pool.h"
#include "base/process.h"

namespace frameloom {
namespace {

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

}  // namespace frameloom
