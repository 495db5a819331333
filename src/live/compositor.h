#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/gpu.h"
#include "frameloom/transform.h"
#include "live/block_pool.h"
#include "live/effect_plan.h"

namespace frameloom::live {

/// Tight planes of this type.
PixelLayout planar_layout(Size size, DType dtype, const std::optional<Normalize>& normalize = {});

/// The same with channels last.
PixelLayout interleaved(PixelLayout planar);

/// Takes frames through effects into their places, or into YUV, with one launch for all of them. A
/// call returns once its result is complete. Not thread-safe. A GPU needs a gpu::Scope.
class Compositor {
 public:
  Compositor(Device device, BlockPool pool);

  struct Item {
    /// Null gives black.
    const void* from = nullptr;
    void* to = nullptr;
    std::span<const Box> boxes;
  };

  /// Keeps later calls from writing until the buffer's earlier users are done with it.
  void admit(const Buffer& buffer);
  /// With a null plan it only converts.
  void compose(std::span<const Item> items, Size size, const PixelLayout& from,
               const PixelLayout& to, const EffectPlan* plan);
  /// Each `to` is in host memory, pinned for a GPU.
  void to_yuv(std::span<const Item> items, const YuvPass& pass);
  /// From the device's memory to the host's.
  void fetch(void* to, const void* from, std::size_t bytes);

 private:
  struct Scratch {
    std::shared_ptr<Buffer> buffer;
    std::size_t bytes = 0;
  };
  bool on_gpu() const { return device_.kind == Device::kCuda; }
  std::uint8_t* room(Scratch& scratch, std::size_t bytes, Device device);
  /// Where the kernels find `jobs_`, whose boxes are places in `boxes_` until then.
  const FrameJob* publish_jobs();
  void each_job(std::span<const FrameJob> jobs,
                const std::function<void(const FrameJob&)>& run) const;
  void finish();

  Device device_;
  BlockPool pool_;
  std::shared_ptr<void> stream_;
  std::unique_ptr<gpu::Event> event_;
  std::vector<FrameJob> jobs_;
  std::vector<PixelBox> boxes_;
  Scratch staged_, table_, means_, yuv_;
  std::array<Scratch, 2> between_;
};

}  // namespace frameloom::live
