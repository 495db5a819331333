#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "media/video_index.h"

namespace frameloom {

/// When each frame of a source is shown, without the rest of its index. Stored, it takes a few
/// bytes for a steady rate. Its answers equal those of VideoIndex.
class Timeline {
 public:
  static std::string encode(const VideoIndex& index);
  explicit Timeline(std::string_view encoded);

  std::int32_t frame_count() const { return runs_.back().first; }
  /// Of frame_count(), the duration.
  double seconds(std::int32_t frame) const;
  double duration() const { return seconds(frame_count()); }
  /// The frame on screen: -1 before the first, and frame_count() after the last.
  std::int32_t frame_at(double time) const;
  /// The frame that starts closest to the time.
  std::int32_t nearest(double time) const;
  /// The frames on screen from `start` until just before `end`, at least one. `start` must lie in
  /// the source.
  FrameRun frames_during(double start, double end) const;

 private:
  /// Frames of equal length. The last run marks the end.
  struct Run {
    std::int32_t first;
    Ticks start;
    std::int64_t step;
  };
  TimeBase time_base_;
  std::vector<Run> runs_;
};

}  // namespace frameloom
