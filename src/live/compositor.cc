#include "live/compositor.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/process.h"
#include "base/tracing.h"
#include "transform/color_pipeline.h"

namespace frameloom::live {
namespace {

/// Room for the jobs and boxes of all but the largest batches, so that these need not grow.
constexpr std::size_t kLeastTableBytes = 1 << 20;
/// Fewer are done sooner than a thread is started.
constexpr std::size_t kFramesForEachThread = 4;

/// Every pixel that the box touches.
PixelBox pixels_of(const Box& box, Size size) {
  const auto inside = [](double at, int length) {
    return static_cast<int>(std::clamp<double>(at, 0, length));
  };
  return {inside(std::floor(box.x1), size.width), inside(std::floor(box.y1), size.height),
          inside(std::ceil(box.x2), size.width), inside(std::ceil(box.y2), size.height)};
}

}  // namespace

PixelLayout planar_layout(Size size, DType dtype, const std::optional<Normalize>& normalize) {
  PixelLayout layout{dtype, 1, size.width, std::int64_t{size.height} * size.width};
  set_scale_and_bias(dtype, normalize, layout.scale, layout.bias);
  return layout;
}

PixelLayout interleaved(PixelLayout planar) {
  planar.pixel_stride = 3, planar.row_stride *= 3, planar.channel_stride = 1;
  return planar;
}

Compositor::Compositor(Device device, BlockPool pool) : device_(device), pool_(std::move(pool)) {
  if (on_gpu()) stream_ = gpu::make_stream(), event_ = gpu::make_event();
}

void Compositor::admit(const Buffer& buffer) {
  if (!on_gpu()) return;
  event_->record(buffer.stream());
  event_->hold_back(stream_.get());
}

void Compositor::finish() {
  if (!on_gpu()) return;
  event_->record(stream_.get());
  event_->wait();
}

std::uint8_t* Compositor::room(Scratch& scratch, std::size_t bytes, Device device) {
  if (bytes > scratch.bytes) {
    scratch = {};
    scratch = {pool_.take(device, bytes, "a batch"), bytes};
  }
  return scratch.buffer ? static_cast<std::uint8_t*>(scratch.buffer->data()) : nullptr;
}

const FrameJob* Compositor::publish_jobs() {
  if (!on_gpu()) return jobs_.data();
  const std::size_t job_bytes = jobs_.size() * sizeof(FrameJob);
  const std::size_t bytes = job_bytes + boxes_.size() * sizeof(PixelBox);
  const std::size_t capacity = std::max(std::bit_ceil(bytes), kLeastTableBytes);
  std::uint8_t* staged = room(staged_, capacity, {Device::kPinned, device_.index});
  std::uint8_t* table = room(table_, capacity, device_);
  for (FrameJob& job : jobs_) {
    if (job.box_count > 0)
      job.boxes =
          reinterpret_cast<const PixelBox*>(table + job_bytes) + (job.boxes - boxes_.data());
  }
  std::ranges::copy(jobs_, reinterpret_cast<FrameJob*>(staged));
  std::ranges::copy(boxes_, reinterpret_cast<PixelBox*>(staged + job_bytes));
  gpu::copy(table, staged, bytes, stream_.get());
  return reinterpret_cast<const FrameJob*>(table);
}

void Compositor::each_job(std::span<const FrameJob> jobs,
                          const std::function<void(const FrameJob&)>& run) const {
  static const int cores = usable_cores();
  Cancel never;
  parallel_for(jobs.size(), std::min(cores, static_cast<int>(jobs.size() / kFramesForEachThread)),
               never, [&](std::size_t i) { run(jobs[i]); });
}

void Compositor::compose(std::span<const Item> items, Size size, const PixelLayout& from,
                         const PixelLayout& to, const EffectPlan* plan) {
  const tracing::Span span(tracing::Kind::kKernel);
  std::vector<EffectPass> passes = plan != nullptr ? plan->passes() : std::vector<EffectPass>(1);
  const PixelLayout between =
      planar_layout(size, from.dtype == DType::kFloat32 ? from.dtype : DType::kFloat16);
  const std::size_t frame_bytes = 3 * between.channel_stride * size_of(between.dtype);
  boxes_.clear();
  for (const Item& item : items) {
    for (const Box& box : item.boxes) boxes_.push_back(pixels_of(box, size));
  }

  jobs_.clear();
  for (std::size_t p = 0; p < passes.size(); ++p) {
    EffectPass& pass = passes[p];
    const bool last = p + 1 == passes.size();
    pass.size = size, pass.from = p == 0 ? from : between, pass.to = last ? to : between;
    std::uint8_t* results =
        last ? nullptr : room(between_[p % 2], items.size() * frame_bytes, device_);
    const Size squares = pass.hides_boxes() ? pass.squares() : Size();
    const std::size_t mean_count = std::size_t{3} * squares.height * squares.width;
    auto* means =
        reinterpret_cast<float*>(room(means_, items.size() * mean_count * sizeof(float), device_));
    const PixelBox* boxes = boxes_.data();
    for (std::size_t i = 0; i < items.size(); boxes += items[i++].boxes.size()) {
      const Item& item = items[i];
      jobs_.push_back(
          {p == 0 || item.from == nullptr ? item.from : jobs_[jobs_.size() - items.size()].to,
           last ? item.to : results + i * frame_bytes, boxes,
           pass.hides_boxes() ? static_cast<int>(item.boxes.size()) : 0, means + i * mean_count});
    }
  }

  const FrameJob* jobs = publish_jobs();
  const auto count = static_cast<int>(items.size());
  for (const EffectPass& pass : passes) {
    if (on_gpu()) {
      if (pass.hides_boxes() && !boxes_.empty())
        gpu::average_squares(pass, jobs, count, stream_.get());
      gpu::apply_effects(pass, jobs, count, stream_.get());
    } else {
      each_job({jobs, items.size()}, [&](const FrameJob& job) { cpu::apply_effects(pass, job); });
    }
    jobs += count;
  }
  finish();
}

void Compositor::to_yuv(std::span<const Item> items, const YuvPass& pass) {
  const std::size_t bytes = pass.bytes();
  const tracing::Span span(tracing::Kind::kCopy, static_cast<std::int64_t>(items.size() * bytes));
  jobs_.clear();
  boxes_.clear();
  std::uint8_t* planes = on_gpu() ? room(yuv_, items.size() * bytes, device_) : nullptr;
  for (const Item& item : items)
    jobs_.push_back({item.from, on_gpu() ? planes + jobs_.size() * bytes : item.to});
  if (!on_gpu()) return each_job(jobs_, [&](const FrameJob& job) { cpu::to_yuv(pass, job); });
  gpu::to_yuv(pass, publish_jobs(), static_cast<int>(items.size()), stream_.get());
  for (std::size_t i = 0; i < items.size(); ++i)
    gpu::download(items[i].to, jobs_[i].to, bytes, stream_.get());
  finish();
}

void Compositor::fetch(void* to, const void* from, std::size_t bytes) {
  on_gpu() ? gpu::download(to, from, bytes, stream_.get()) : void(std::memcpy(to, from, bytes));
  finish();
}

}  // namespace frameloom::live
