// The seam through which a loader learns what a project knows about its items.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "frameloom/annotations.h"
#include "frameloom/transform.h"
#include "media/video_index.h"

namespace frameloom {

/// In the pixels of its source as shown. What it points to lives as long as its ItemLabels.
struct Label {
  /// The position in the sample of its frame, or of a caption's first and last.
  std::int32_t frame = 0;
  std::int32_t last_frame = 0;
  /// Names its row to ItemLabels::columns().
  std::int64_t handle = 0;
  std::int64_t id = -1;
  std::int64_t track_id = -1;
  Box box;
  bool interpolated = false;
  std::vector<std::span<const double>> polygons;
  std::string_view rle;
  std::span<const double> xy;
  std::span<const std::int8_t> visible;
};

/// Thread-safe.
class ItemLabels {
 public:
  virtual ~ItemLabels() = default;

  /// The box that `crop` keeps in each of these frames of an item.
  virtual std::vector<Box> subjects(std::size_t item, const VideoIndex& index,
                                    std::span<const FrameNumber> frames,
                                    const TrackCrop& crop) const = 0;
  /// Visits the labels of one collection in these frames, in their order.
  virtual void visit(const std::string& collection, std::size_t item, const VideoIndex& index,
                     std::span<const FrameNumber> frames,
                     const std::function<void(const Label&)>& visit) const = 0;
  virtual Table columns(const std::string& collection, std::span<const std::int64_t> handles,
                        const std::vector<std::string>& names) const = 0;
  /// The point that each becomes in a mirror, for the keypoints with this handle or else for any
  /// with so many points. Empty if they have no sides.
  virtual std::vector<int> mirror_order(std::size_t item, int points,
                                        std::optional<std::int64_t> handle) const = 0;
};

}  // namespace frameloom
