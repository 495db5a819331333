#include "exec/destination.h"

#include <fmt/core.h>

#include <cstring>

#include "base/cancel.h"
#include "base/input_limits.h"
#include "base/require.h"
#include "base/tracing.h"
#include "transform/color_pipeline.h"
#include "transform/size_mismatch.h"

namespace frameloom {

namespace {

/// Bounds the time until a cancellation is seen.
constexpr std::size_t kMostTargetsAtOnce = 32;

}  // namespace

DType pixel_type(const Transform& transform, const Output& output) {
  transform.validate();
  require(output.threads >= 0 && output.threads <= kMaxThreads,
          "threads must be between 0 and 1024");
  const DType dtype = output.dtype.value_or(transform.normalize ? DType::kFloat32 : DType::kUint8);
  require(dtype != DType::kUint16, "uint16 is only for native planes");
  require(dtype != DType::kUint8 || !transform.normalize, "normalize needs a floating-point dtype");
  return dtype;
}

Size frame_size(const Request& request, const PictureFormat& format, const Transform& transform) {
  const VideoIndex& index = *request.index;
  return fold(transform, format.size, index.orientation, request.choices(0), index.name()).canvas;
}

TensorSpec pixel_spec(std::vector<std::int64_t> shape, Size size, const Transform& transform,
                      const Output& output) {
  shape.insert(shape.end(), {size.height, size.width});
  shape.insert(shape.end() - (output.layout == ChannelOrder::kFirst ? 2 : 0), 3);
  return {std::move(shape), pixel_type(transform, output), output.device};
}

Destination::Destination(const Tensor& tensor)
    : data_(tensor.data<std::uint8_t>()), device_(tensor.device), dtype_(tensor.dtype) {
  if (device_.kind != Device::kCuda) return;
  const gpu::Scope scope(device_.index);
  reusable_ = gpu::make_event();
  reusable_->record(tensor.buffer->stream());
}

Destination::Destination(const Tensor& tensor, Size frame, Transform transform, ChannelOrder layout,
                         std::shared_ptr<const ResidentLayer> layer)
    : Destination(tensor) {
  frame_ = frame;
  transform_ = std::move(transform);
  layout_ = layout;
  layer_ = std::move(layer);
}

Destination::Destination(const Tensor& tensor, PlaneSlots slots) : Destination(tensor) {
  slots_ = std::make_unique<PlaneSlots>(std::move(slots));
}

void Destination::admit(Lane& lane) const {
  if (reusable_) reusable_->hold_back(lane.sampler().stream());
}

Mapping Destination::mapping(const Request& request, const Wanted& place,
                             const PictureFormat& format, Orientation orientation) const {
  const VideoIndex& index = *request.index;
  const Mapping mapping =
      fold(transform_, format.size, orientation, request.choices(place.frame), index.name());
  const Size size = mapping.canvas;
  if (size == frame_) return mapping;
  PictureFormat as_the_track_stores_it = format;
  as_the_track_stores_it.size = index.orientation.apply(orientation.apply(format.size));
  const std::string frame =
      fmt::format("its size changes, so frame {}", request.frames[place.frame].value);
  throw UnexpectedFormat(index.name(), size_mismatch(frame, size, frame_), as_the_track_stores_it);
}

void Destination::write(Lane& lane, std::span<const Request> requests,
                        std::span<const Wanted> places, const Surface& surface,
                        Orientation orientation, std::span<const Mapping> mappings) const {
  const std::string& source = requests[places.front().sample].index->name();
  const tracing::Span span(slots_ ? tracing::Kind::kCopy : tracing::Kind::kKernel, 0, &source,
                           places.front().pos.value);
  std::vector<Sampler::Target> targets;
  for (std::size_t i = 0; i < places.size(); ++i) {
    Cancel::check_current();
    const Request& request = requests[places[i].sample];
    const std::int64_t slot = places[i].sample * std::ssize(request.frames) + places[i].frame;
    if (slots_) {
      lane.sampler().copy_planes(surface, slots_->claim(slot, surface.format, orientation, source),
                                 data_);
      continue;
    }
    const Mapping own =
        mappings.empty() ? mapping(request, places[i], surface.format, orientation) : mappings[i];
    targets.push_back(
        {own, make_color_pipeline(surface, transform_, dtype_, source, own.adjust), slot});
    if (targets.size() == kMostTargetsAtOnce || i + 1 == places.size())
      lane.sampler().sample(surface, std::exchange(targets, {}), {data_, dtype_, layout_},
                            layer_.get());
  }
}

void Destination::compact(std::span<const std::size_t> kept, std::size_t sample_bytes) const {
  const auto move_each = [&](const auto& copy) {
    for (std::size_t to = 0; to < kept.size(); ++to) {
      if (kept[to] != to) copy(data_ + to * sample_bytes, data_ + kept[to] * sample_bytes);
    }
  };
  if (device_.kind != Device::kCuda)
    return move_each([&](void* to, void* from) { std::memcpy(to, from, sample_bytes); });
  const gpu::Scope scope(device_.index);
  const auto lane = Lane::lease(device_);
  Stream stream = lane->sampler().stream();
  move_each([&](void* to, void* from) { gpu::copy(to, from, sample_bytes, stream); });
  gpu::finish(stream);
}

}  // namespace frameloom
