#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/random.h"
#include "frameloom/error.h"
#include "frameloom/sampling.h"
#include "media/video_index.h"

namespace frameloom {

/// An item is too short for its clip, and Short::kSkip asks to leave it out.
class ShortItem : public MediaError {
 public:
  using MediaError::MediaError;
};

/// Turns a Sampling into the frames of each sample.
class FramePicker {
 public:
  /// Throws std::invalid_argument if the options contradict each other or the number of items.
  FramePicker(Sampling sampling, std::size_t items);

  /// Whether samples are single frames, with no time dimension.
  bool single_frames() const;
  bool every_frame() const { return single_frames() && !sampling_.every; }
  /// Whether an item may give several samples, which then follow each other in time.
  bool tiles() const { return sampling_.every || single_frames(); }
  /// Whether the number of an item's samples is known only from its index. If not, it is one.
  bool needs_index_to_count() const { return tiles() || sampling_.on_short == Short::kSkip; }

  std::int64_t count(const VideoIndex& index, std::size_t item) const;
  std::vector<FrameNumber> frames(const VideoIndex& index, std::size_t item, std::int64_t ordinal,
                                  Random random) const;
  std::string describe() const;

 private:
  bool timed() const { return sampling_.clip || sampling_.fps || sampling_.every; }
  double start(const VideoIndex& index, std::size_t item, Random& random) const;
  std::vector<FrameNumber> clip_frames(const VideoIndex& index, double start) const;

  Sampling sampling_;
};

}  // namespace frameloom
