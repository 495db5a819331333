#include "exec/destination.h"

#include <fmt/core.h>

#include <cstring>

#include "base/input_limits.h"
#include "base/require.h"
#include "transform/color_pipeline.h"

namespace frameloom {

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
  return fold(transform, format.size, index.orientation, request.draws, index.name()).output_size();
}

TensorSpec pixel_spec(std::vector<std::int64_t> shape, Size size, const Transform& transform,
                      const Output& output) {
  shape.insert(shape.end(), {size.height, size.width});
  shape.insert(shape.end() - (output.layout == ChannelOrder::kFirst ? 2 : 0), 3);
  return {std::move(shape), pixel_type(transform, output), output.device};
}

Destination::Destination(const Tensor& tensor, std::size_t frame_bytes)
    : data_(tensor.data<std::uint8_t>()),
      device_(tensor.device),
      dtype_(tensor.dtype),
      frame_bytes_(frame_bytes) {
  if (device_.kind != Device::kCuda) return;
  const gpu::Scope scope(device_.index);
  reusable_ = gpu::make_event();
  reusable_->record(tensor.buffer->stream());
}

Destination::Destination(const Tensor& tensor, Size frame, Transform transform, ChannelOrder layout)
    : Destination(tensor, size_of(tensor.dtype) * 3 * frame.height * frame.width) {
  frame_ = frame;
  transform_ = std::move(transform);
  layout_ = layout;
}

Destination::Destination(const Tensor& tensor, const PictureFormat& planes)
    : Destination(tensor, planes.bytes()) {
  planes_ = planes;
}

void Destination::admit(Lane& lane) const {
  if (reusable_) reusable_->hold_back(lane.sampler().stream());
}

void Destination::write(Lane& lane, const Request& request, const Wanted& place,
                        const Surface& surface) const {
  const VideoIndex& index = *request.index;
  const PictureFormat& format = surface.format;
  std::uint8_t* frame = data_ + (place.sample * request.frames.size() + place.frame) * frame_bytes_;
  if (planes_) {
    if (format != *planes_) {
      throw UnexpectedFormat(index.name(), "its size or pixel format changes among these frames",
                             format);
    }
    return lane.sampler().copy_planes(surface, frame);
  }
  const Mapping mapping =
      fold(transform_, format.size, index.orientation, request.draws, index.name());
  if (const Size size = mapping.output_size(); size != frame_) {
    throw UnexpectedFormat(index.name(),
                           fmt::format("its size changes, so frame {} would be {}x{} among frames "
                                       "of {}x{}; resize=(height, width) "
                                       "gives them one size",
                                       request.frames[place.frame].value, size.height, size.width,
                                       frame_.height, frame_.width),
                           format);
  }
  const ColorPipeline color = make_color_pipeline(surface, transform_, dtype_, index.name());
  lane.sampler().sample(lane.pass(mapping, format, color, dtype_, layout_), surface, frame);
}

void Destination::compact(std::span<const std::size_t> kept, std::size_t frames_per_sample) const {
  const std::size_t bytes = frame_bytes_ * frames_per_sample;
  const auto move_each = [&](const auto& copy) {
    for (std::size_t to = 0; to < kept.size(); ++to) {
      if (kept[to] != to) copy(data_ + to * bytes, data_ + kept[to] * bytes);
    }
  };
  if (device_.kind != Device::kCuda)
    return move_each([&](void* to, void* from) { std::memcpy(to, from, bytes); });
  const gpu::Scope scope(device_.index);
  const auto lane = Lane::lease(device_);
  Stream stream = lane->sampler().stream();
  move_each([&](void* to, void* from) { gpu::copy(to, from, bytes, stream); });
  const auto moved = gpu::make_event();
  moved->record(stream);
  moved->wait();
}

}  // namespace frameloom
