#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/gpu.h"
#include "exec/lane.h"
#include "exec/plane_slots.h"
#include "frameloom/output.h"
#include "plan/plan.h"

namespace frameloom {

/// Checks the options that every kind of read shares, and returns the dtype of its pixels.
DType pixel_type(const Transform& transform, const Output& output);

/// The size of a request's frames, if its pictures have this format.
Size frame_size(const Request& request, const PictureFormat& format, const Transform& transform);

/// The tensor for frames of `size`, after the leading dimensions in `shape`.
TensorSpec pixel_spec(std::vector<std::int64_t> shape, Size size, const Transform& transform,
                      const Output& output);

/// The tensor that a set of requests fills, one after another, and how pictures get into it. It
/// borrows the tensor's memory. Thread-safe.
class Destination {
 public:
  /// Call the constructors on the allocating thread, right after the allocation.
  /// With a `layer`, the tensor takes its activations for frames of this size.
  Destination(const Tensor& tensor, Size frame, Transform transform, ChannelOrder layout,
              std::shared_ptr<const ResidentLayer> layer = {});
  /// For the planes of pictures, as they are.
  Destination(const Tensor& tensor, PlaneSlots slots);

  Device device() const { return device_; }
  /// Keeps the lane from writing until the memory's earlier users are done with it.
  void admit(Lane& lane) const;
  /// Null unless it takes planes.
  const PlaneSlots* slots() const { return slots_.get(); }
  /// How a picture fills its place. Throws UnexpectedFormat if it would not fit.
  Mapping mapping(const Request& request, const Wanted& place, const PictureFormat& format,
                  Orientation orientation) const;
  /// Writes a picture to places of these requests, each with its mapping. Without mappings, it is a
  /// whole picture with this orientation.
  void write(Lane& lane, std::span<const Request> requests, std::span<const Wanted> places,
             const Surface& surface, Orientation orientation,
             std::span<const Mapping> mappings = {}) const;
  /// For those who write finished pixels themselves: the size of a frame, and where one goes.
  std::size_t frame_bytes() const { return size_of(dtype_) * 3 * frame_.height * frame_.width; }
  void* address(const Request& request, const Wanted& place) const {
    return data_ + (place.sample * request.frames.size() + place.frame) * frame_bytes();
  }
  /// Closes the gaps that the samples not in `kept` leave. No lane may be writing.
  void compact(std::span<const std::size_t> kept, std::size_t sample_bytes) const;

 private:
  explicit Destination(const Tensor& tensor);

  std::uint8_t* data_;
  Device device_;
  DType dtype_;
  Size frame_;
  Transform transform_;
  ChannelOrder layout_ = ChannelOrder::kFirst;
  std::shared_ptr<const ResidentLayer> layer_;
  std::unique_ptr<PlaneSlots> slots_;
  std::unique_ptr<gpu::Event> reusable_;
};

}  // namespace frameloom
