#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/pool.h"
#include "base/process.h"
#include "kernels/cpu_convolution.h"
#include "kernels/highway_kernel.h"
#include "kernels/highway_rows.h"
#include "kernels/plane_layouts.h"
#include "kernels/sampler.h"

namespace frameloom {
namespace {

std::size_t frame_bytes(Size size, DType dtype) {
  return size_of(dtype) * 3 * size.height * size.width;
}

class CpuSampler final : public Sampler {
 public:
  void sample(const Surface& surface, std::span<const Target> targets, const KernelOutput& result,
              const ResidentLayer* layer) override {
    for (const Target& target : targets) {
      const Size size = target.mapping.canvas;
      if (layer == nullptr) {
        auto* frame =
            static_cast<std::uint8_t*>(result.data) + target.slot * frame_bytes(size, result.dtype);
        write(surface, target.mapping, target.color, {frame, result.dtype, result.layout});
        continue;
      }
      const auto supply = [&](int, float* pixels) {
        write(surface, target.mapping, target.color,
              {pixels, DType::kFloat32, ChannelOrder::kLast});
      };
      layer->on_cpu->run(supply, 1, size, target.slot, result, convolving);
    }
  }

  void copy_planes(const Surface& surface, const PlaneLayouts& layouts, void* buffer) override {
    pack_planes(surface, layouts, buffer);
  }

  void write(const Surface& surface, const Mapping& mapping, const ColorPipeline& color,
             const KernelOutput& frame) {
    sample_highway(pass_for(surface.format, mapping, color, frame), surface, frame.data, scratch_);
  }

  CpuConvolution::Scratch convolving;

 private:
  static constexpr std::size_t kCachedPasses = 8;

  const SamplingPass& pass_for(const PictureFormat& format, const Mapping& mapping,
                               const ColorPipeline& color, const KernelOutput& frame) {
    const auto found = std::ranges::find_if(passes_, [&](const auto& cached) {
      const SamplingPass& pass = cached.second;
      return pass.mapping == mapping && cached.first == format && pass.color == color &&
             pass.dtype == frame.dtype && pass.layout == frame.layout;
    });
    if (found != passes_.end()) return found->second;
    if (passes_.size() == kCachedPasses) passes_.erase(passes_.begin());
    return passes_
        .emplace_back(format, SamplingPass(mapping, format, color, frame.dtype, frame.layout))
        .second;
  }

  std::vector<std::pair<PictureFormat, SamplingPass>> passes_;
  std::vector<float> scratch_;
};

struct IdleSamplers : Pool<CpuSampler> {
  IdleSamplers() : Pool(256 << 20) {}
};

/// Calls `body` for 0 to count - 1, with a sampler that the calling thread has to itself.
void share_out(std::int64_t count, int threads,
               const std::function<void(CpuSampler&, std::int64_t)>& body) {
  if (threads == 0) threads = usable_cores();
  Cancel& cancel = Cancel::current();
  std::atomic<std::int64_t> next = 0;
  parallel_for(std::min<std::int64_t>(count, threads), threads, cancel, [&](std::size_t) {
    IdleSamplers& idle = per_process<IdleSamplers>();
    auto sampler = idle.take([](const CpuSampler&) { return true; });
    if (!sampler) sampler = std::make_unique<CpuSampler>();
    for (std::int64_t i = 0; (i = next++) < count; cancel.check()) body(*sampler, i);
    const auto& [frame, padded, row, channel] = sampler->convolving;
    const std::size_t bytes = (frame.capacity() + padded.capacity()) * sizeof(float) + (1 << 20);
    idle.put(std::move(sampler), bytes);
  });
}

void write_frame(CpuSampler& sampler, const KernelInput& input, std::int64_t frame,
                 const KernelOutput& to) {
  const FramePass& pass = input.passes[frame];
  sampler.write(surface_in(input.data, pass.format, pass.planes), pass.mapping, pass.color, to);
}

/// Moves the rows of a frame with channels last into their patches.
void scatter(const std::uint8_t* pixels, const KernelInput& input, std::int64_t frame,
             const Patching& patching, const KernelOutput& patches) {
  const std::int64_t time = frame % input.frames, slabs = input.frames / patching.frames;
  if (time / patching.frames >= slabs) return;
  const std::int64_t rows = input.size.height / patching.size.height;
  const std::int64_t columns = input.size.width / patching.size.width;
  const auto element = static_cast<std::int64_t>(size_of(patches.dtype));
  const std::int64_t run = element * 3 * patching.size.width, pitch = element * patching.pitch;
  const std::int64_t lines = std::int64_t{patching.frames} * patching.size.height;
  const std::int64_t slab = frame / input.frames * slabs + time / patching.frames;
  for (std::int64_t y = 0; y < rows * patching.size.height; ++y) {
    const std::int64_t line =
        time % patching.frames * patching.size.height + y % patching.size.height;
    auto* to = static_cast<std::uint8_t*>(patches.data) +
               (slab * rows + y / patching.size.height) * columns * pitch + line * run;
    for (std::int64_t x = 0; x < columns; ++x, to += pitch) {
      std::memcpy(to, pixels + y * input.size.width * 3 * element + x * run, run);
      if (line + 1 == lines) std::memset(to + run, 0, pitch - lines * run);
    }
  }
}

}  // namespace

std::unique_ptr<Sampler> make_cpu_sampler() { return std::make_unique<CpuSampler>(); }

void pack_planes(const Surface& surface, const PlaneLayouts& layouts, void* buffer) {
  for (int plane = 0; plane < surface.format.plane_count(); ++plane) {
    const Size size = surface.format.plane_size(plane);
    const auto row_bytes = static_cast<std::size_t>(size.width) * surface.format.sample_bytes();
    const Plane& from = surface.planes[plane];
    auto* to = static_cast<std::uint8_t*>(buffer) + layouts[plane].offset;
    for (int row = 0; row < size.height; ++row, to += row_bytes) {
      const std::uint8_t* samples = from.data + row * from.stride;
      if (from.step == 1) std::memcpy(to, samples, row_bytes);
      for (std::size_t x = 0; from.step > 1 && x < row_bytes; ++x) to[x] = samples[x * from.step];
    }
  }
}

void cpu::sample(const KernelInput& input, const KernelOutput& pixels, const Patching& patching,
                 int threads) {
  const std::size_t bytes = frame_bytes(input.size, pixels.dtype);
  share_out(input.samples * input.frames, threads, [&](CpuSampler& sampler, std::int64_t frame) {
    if (patching.pitch == 0) {
      auto* to = static_cast<std::uint8_t*>(pixels.data) + frame * bytes;
      return write_frame(sampler, input, frame, {to, pixels.dtype, pixels.layout});
    }
    std::vector<float>& whole = sampler.convolving.frame;
    whole.resize(bytes / size_of(pixels.dtype));
    write_frame(sampler, input, frame, {whole.data(), pixels.dtype, ChannelOrder::kLast});
    scatter(reinterpret_cast<const std::uint8_t*>(whole.data()), input, frame, patching, pixels);
  });
}

void cpu::convolve(const CpuConvolution& convolution, const KernelInput& input,
                   const KernelOutput& activations, int threads) {
  const std::size_t bytes = frame_bytes(input.size, activations.dtype);
  share_out(input.samples, threads, [&](CpuSampler& sampler, std::int64_t sample) {
    const auto supply = [&](int time, float* pixels) {
      const std::int64_t frame = sample * input.frames + time;
      if (input.passes != nullptr)
        return write_frame(sampler, input, frame, {pixels, DType::kFloat32, ChannelOrder::kLast});
      widen_row(static_cast<const std::uint8_t*>(input.data) + frame * bytes, activations.dtype,
                {pixels, bytes / size_of(activations.dtype)});
    };
    convolution.run(supply, input.frames, input.size, sample, activations, sampler.convolving);
  });
}

}  // namespace frameloom
