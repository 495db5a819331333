#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "base/tracing.h"
#include "cuda/tiling.h"
#include "kernels/plane_layouts.h"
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

/// GPU memory that only grows. Its content is lost when it does.
class Scratch {
 public:
  explicit Scratch(int device) : device_(device) {}

  std::uint8_t* take(std::size_t bytes) {
    if (bytes > capacity_) {
      memory_ = gpu::allocate(device_, std::bit_ceil(bytes));
      capacity_ = std::bit_ceil(bytes);
    }
    return static_cast<std::uint8_t*>(memory_->data());
  }

 private:
  int device_;
  std::size_t capacity_ = 0;
  std::shared_ptr<Buffer> memory_;
};

/// Whether the kernels can read it where it is.
bool is_laid_out(const Surface& surface) {
  const auto& [luma, u, v] = surface.planes;
  const auto aligned = [](const Plane& plane, int step) {
    return plane.step == step &&
           (reinterpret_cast<std::intptr_t>(plane.data) | plane.stride) % 16 == 0;
  };
  return aligned(luma, 1) && (surface.format.grey ||
                              (aligned(u, 2) && v.data == u.data + surface.format.sample_bytes()));
}

class GpuSampler final : public Sampler {
 public:
  explicit GpuSampler(int device)
      : passes_(device), pixels_(device), planes_(device), workspace_(device) {}

  void sample(const Surface& surface, std::span<const Target> targets, const KernelOutput& result,
              const ResidentLayer* layer) override {
    const auto [buffer, layouts] = laid_out(on_gpu(surface));
    KernelInput input{
        buffer, nullptr, std::ssize(targets), 1, targets[0].mapping.canvas, SourceKind::kUnscaled};
    std::uint8_t* staged = passes_.stage(targets.size() * sizeof(FramePass));
    for (const auto& [mapping, color, slot] : targets) {
      FramePass pass(surface.format, layouts, mapping, color, slot);
      // The decoder sets the pace here, so pixels can afford to be rounded only once.
      pass.exact = layer == nullptr && pass.kind == SourceKind::kUsual;
      input.kind = std::max(input.kind, pass.exact ? SourceKind::kAny : pass.kind);
      std::memcpy(std::exchange(staged, staged + sizeof pass), &pass, sizeof pass);
    }
    passes_.send(stream());
    input.passes = reinterpret_cast<const FramePass*>(passes_.on_gpu());
    if (layer == nullptr) {
      gpu::sample(input, result, {}, stream());
    } else {
      void* workspace =
          workspace_.take(gpu::convolution_workspace(layer->convolution, result.dtype));
      gpu::convolve(layer->convolution, layer->weights, input, result, workspace, stream());
    }
    finish();
  }

  void copy_planes(const Surface& surface, const PlaneLayouts& layouts, void* buffer) override {
    gpu::launch_plane_copy(on_gpu(surface), layouts, buffer, stream());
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
    const tracing::Span span(tracing::Kind::kCopy, static_cast<std::int64_t>(format.bytes()));
    if (surface.planes[0].step > 1) {
      const std::uint8_t* first = surface.planes[2].data;
      const std::size_t bytes = surface.planes[2].stride * format.size.height;
      std::memcpy(pixels_.stage(bytes), first, bytes);
      pixels_.send(stream());
      for (Plane& plane : surface.planes) plane.data = pixels_.on_gpu() + (plane.data - first);
      return surface;
    }
    const PlaneLayouts layouts = PlaneSpace(format, false).layouts(0);
    pack_planes(surface, layouts, pixels_.stage(format.bytes()));
    pixels_.send(stream());
    return surface_in(pixels_.on_gpu(), format, layouts);
  }

  std::pair<const std::uint8_t*, PlaneLayouts> laid_out(Surface surface) {
    if (is_laid_out(surface)) {
      PlaneLayouts layouts;
      for (int i = 0; i < surface.format.plane_count(); ++i) {
        const Plane& plane = surface.planes[i];
        layouts[i] = {plane.data - surface.planes[0].data, plane.stride, plane.step};
      }
      return {surface.planes[0].data, layouts};
    }
    const PlaneSpace space(surface.format, true);
    std::uint8_t* buffer = planes_.take(space.luma_bytes() + space.chroma_bytes());
    surface.padding_bits = 0;  // The colour pipeline expects them where they are.
    gpu::launch_plane_copy(surface, space.layouts(0), buffer, stream());
    return {buffer, space.layouts(0)};
  }

  std::shared_ptr<void> stream_ = gpu::make_stream();
  std::unique_ptr<gpu::Event> written_ = gpu::make_event();
  Upload passes_;
  Upload pixels_;
  Scratch planes_;
  Scratch workspace_;
};

}  // namespace

std::unique_ptr<Sampler> make_gpu_sampler(int device) {
  return std::make_unique<GpuSampler>(device);
}

}  // namespace frameloom
