#pragma once

#include <span>
#include <string>
#include <vector>

#include "frameloom/error.h"
#include "frameloom/planes.h"

namespace frameloom {

/// A picture does not have the size or format that its tensor was made for.
class UnexpectedFormat : public ShapeError {
 public:
  UnexpectedFormat(const std::string& source, const std::string& cause, const PictureFormat& found)
      : ShapeError(source, cause), format(found) {}

  PictureFormat format;
};

/// Room in one buffer for the planes of each frame. Threads may claim different slots at once.
class PlaneSlots {
 public:
  /// One frame after another with no padding, for pictures of just this format.
  static PlaneSlots rows(const PictureFormat& format, std::int64_t count);
  /// As KeptFrames describes, for pictures that take no more room than their sample's format.
  static PlaneSlots kept(std::span<const PictureFormat> samples, std::int64_t frames_each,
                         Device device);

  std::int64_t bytes() const { return bytes_; }
  bool are_rows() const { return rows_; }
  /// Throws UnexpectedFormat if the picture does not fit.
  const PlaneLayouts& claim(std::size_t slot, const PictureFormat& format, Orientation orientation,
                            const std::string& source);
  /// What was claimed.
  const KeptFrame& frame(std::size_t slot) const { return slots_[slot].frame; }

 private:
  struct Slot {
    PictureFormat room;
    std::int64_t luma = 0;
    std::int64_t chroma = 0;
    KeptFrame frame;
  };

  std::vector<Slot> slots_;
  std::int64_t bytes_ = 0;
  bool rows_ = false;
  bool for_gpu_ = false;
};

}  // namespace frameloom
