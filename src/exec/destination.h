#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/gpu.h"
#include "exec/lane.h"
#include "frameloom/error.h"
#include "frameloom/output.h"
#include "plan/plan.h"

namespace frameloom {

/// A picture does not have the size or format that its tensor was made for.
class UnexpectedFormat : public ShapeError {
 public:
  UnexpectedFormat(const std::string& source, const std::string& cause, const PictureFormat& found)
      : ShapeError(source, cause), format(found) {}

  PictureFormat format;
};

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
  Destination(const Tensor& tensor, Size frame, Transform transform, ChannelOrder layout);
  /// For the planes of pictures in this format, as they are.
  Destination(const Tensor& tensor, const PictureFormat& planes);

  Device device() const { return device_; }
  /// Keeps the lane from writing until the memory's earlier users are done with it.
  void admit(Lane& lane) const;
  bool takes_planes() const { return planes_.has_value(); }
  /// How a picture fills its place. Throws UnexpectedFormat if it would not fit.
  Mapping mapping(const Request& request, const Wanted& place, const PictureFormat& format,
                  Orientation orientation) const;
  /// Writes a picture to places of these requests, each with its mapping. Without mappings, it is a
  /// whole picture with its track's orientation.
  void write(Lane& lane, std::span<const Request> requests, std::span<const Wanted> places,
             const Surface& surface, std::span<const Mapping> mappings = {}) const;
  /// Closes the gaps that the samples not in `kept` leave. No lane may be writing.
  void compact(std::span<const std::size_t> kept, std::size_t frames_per_sample) const;

 private:
  Destination(const Tensor& tensor, std::size_t frame_bytes);

  void* address(const Request& request, const Wanted& place) const;

  std::uint8_t* data_;
  Device device_;
  DType dtype_;
  std::size_t frame_bytes_;
  Size frame_;
  Transform transform_;
  ChannelOrder layout_ = ChannelOrder::kFirst;
  std::optional<PictureFormat> planes_;
  std::unique_ptr<gpu::Event> reusable_;
};

}  // namespace frameloom
