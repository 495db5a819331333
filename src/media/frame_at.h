// From a time to a frame, for anything that has the `seconds(frame)` at which its frames start.
#pragma once

#include <algorithm>
#include <cstdint>

#include "media/video_index.h"

namespace frameloom {

/// The last of `count` frames that has started by `time`; -1 if none has.
template <class Seconds>
std::int32_t frame_shown(std::int32_t count, const Seconds& seconds, double time) {
  std::int32_t shown = -1;
  for (std::int32_t later = count; later - shown > 1;) {
    const std::int32_t middle = shown + (later - shown) / 2;
    (seconds(middle) <= time + kTimeSlack ? shown : later) = middle;
  }
  return shown;
}

/// The frame that starts closest to `time`, or the earlier of two.
template <class Seconds>
std::int32_t frame_nearest(std::int32_t count, const Seconds& seconds, double time) {
  const std::int32_t shown = std::max(0, frame_shown(count, seconds, time));
  return shown + 1 < count && seconds(shown + 1) - time < time - seconds(shown) ? shown + 1 : shown;
}

}  // namespace frameloom
