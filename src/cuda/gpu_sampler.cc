#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <vector>

#include "cuda/sampling_kernel.h"
#include "kernels/sampler.h"

namespace frameloom {
namespace {

/// Carries bytes from the host to the GPU. It must not be filled again before its copy is done.
class Upload {
 public:
  explicit Upload(int device) : device_(device) {}

  /// Pinned memory to fill.
  std::uint8_t* stage(std::size_t bytes) {
    if (bytes > capacity_) {
      const std::size_t capacity = std::bit_ceil(std::max<std::size_t>(bytes, 256 << 10));
      on_gpu_ = gpu::allocate(device_, capacity);
      // Freeing pinned memory waits for the whole GPU, so outgrown buffers are kept.
      pinned_.push_back(gpu::allocate_pinned(capacity));
      capacity_ = capacity;
    }
    bytes_ = bytes;
    return static_cast<std::uint8_t*>(pinned_.back()->data());
  }

  void send(Stream stream) { gpu::copy(on_gpu_->data(), pinned_.back()->data(), bytes_, stream); }
  const std::uint8_t* on_gpu() const { return static_cast<std::uint8_t*>(on_gpu_->data()); }

 private:
  int device_;
  std::size_t capacity_ = 0;
  std::size_t bytes_ = 0;
  std::vector<std::shared_ptr<Buffer>> pinned_;
  std::shared_ptr<Buffer> on_gpu_;
};

class GpuSampler final : public Sampler {
 public:
  explicit GpuSampler(int device) : tables_(device), pixels_(device) {}

  void sample(const Surface& surface, std::span<const Target> targets) override {
    if (!std::ranges::equal(targets, uploaded_, {}, &Target::pass)) upload(targets);
    const Surface resident = on_gpu(surface);
    for (std::size_t i = 0; i < targets.size(); ++i)
      gpu::launch_sampling(device_passes_[i], resident, targets[i].frame, stream());
    finish();
  }

  void copy_planes(const Surface& surface, void* frame) override {
    gpu::launch_plane_copy(on_gpu(surface), frame, stream());
    finish();
  }

  Stream stream() const override { return stream_.get(); }

 private:
  /// This one wait frees the surface and the staging memory, and makes the frame safe to read.
  void finish() {
    written_->record(stream());
    written_->wait();
  }

  Surface on_gpu(Surface surface) {
    if (surface.on_gpu) return surface;
    const PictureFormat& format = surface.format;
    if (surface.planes[0].step > 1) {
      const std::uint8_t* first = surface.planes[2].data;
      const std::size_t bytes = surface.planes[2].stride * format.size.height;
      std::memcpy(pixels_.stage(bytes), first, bytes);
      pixels_.send(stream());
      for (Plane& plane : surface.planes) plane.data = pixels_.on_gpu() + (plane.data - first);
      return surface;
    }
    pack_planes(surface, pixels_.stage(format.bytes()));
    pixels_.send(stream());
    const std::uint8_t* next = pixels_.on_gpu();
    for (int i = 0; i < format.plane_count(); ++i) {
      const Size size = format.plane_size(i);
      surface.planes[i] = {next, std::ptrdiff_t{size.width} * format.sample_bytes()};
      next += surface.planes[i].stride * size.height;
    }
    return surface;
  }

  void upload(std::span<const Target> targets) {
    uploaded_.clear();
    device_passes_.clear();
    std::size_t bytes = sizeof(float);
    for (const Target& target : targets) {
      for (const auto* axis : {&target.pass->x, &target.pass->y}) {
        for (const Taps& taps : *axis)
          bytes += std::span(taps.starts).size_bytes() + std::span(taps.weights).size_bytes();
      }
    }
    std::uint8_t* staged = tables_.stage(bytes);
    std::size_t used = 0;
    const auto place = [&]<class T>(const std::vector<T>& table) {
      const auto* address = reinterpret_cast<const T*>(tables_.on_gpu() + used);
      std::ranges::copy(table, reinterpret_cast<T*>(staged + used));
      used += table.size() * sizeof(T);
      return address;
    };
    const auto place_taps = [&](const Taps& taps) {
      return gpu::DeviceTaps{place(taps.starts), place(taps.weights), taps.count, taps.width};
    };
    for (const Target& target : targets) {
      const SamplingPass& pass = *target.pass;
      const Mapping& mapping = pass.mapping;
      device_passes_.push_back({{place_taps(pass.x[0]), place_taps(pass.x[1])},
                                {place_taps(pass.y[0]), place_taps(pass.y[1])},
                                pass.warp,
                                mapping.warp.has_value(),
                                mapping.transpose,
                                pass.color,
                                pass.dtype,
                                mapping.canvas,
                                mapping.content,
                                mapping.left,
                                mapping.top,
                                pass.pixel_stride(),
                                pass.channel_stride()});
    }
    tables_.send(stream());
    for (const Target& target : targets) uploaded_.push_back(target.pass);
  }

  std::shared_ptr<void> stream_ = gpu::make_stream();
  std::unique_ptr<gpu::Event> written_ = gpu::make_event();
  Upload tables_;
  Upload pixels_;
  std::vector<std::shared_ptr<const SamplingPass>> uploaded_;
  std::vector<gpu::DevicePass> device_passes_;
};

}  // namespace

std::unique_ptr<Sampler> make_gpu_sampler(int device) {
  return std::make_unique<GpuSampler>(device);
}

}  // namespace frameloom
