#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/random.h"
#include "frameloom/error.h"
#include "frameloom/sampling.h"
#include "query/item_span.h"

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
  FramePicker(Sampling sampling, std::optional<std::size_t> items);

  /// One whose samples have as many frames, from `speed` times as much of their source.
  FramePicker at_speed(double speed) const;

  /// Whether samples are single frames, with no time dimension.
  bool single_frames() const;
  bool every_frame() const { return single_frames() && !sampling_.every; }
  /// Whether an item may give several samples, which then follow each other in time.
  bool tiles() const { return sampling_.every || single_frames(); }
  /// Whether the number of an item's samples is known only from its index. If not, it is one.
  bool needs_index_to_count() const { return tiles() || sampling_.on_short == Short::kSkip; }

  /// The number of an item's samples, where its source need not be opened for that.
  std::optional<std::int64_t> count_unopened(const Items& items, std::size_t item) const;
  std::int64_t count(const ItemSpan& item) const;
  std::vector<FrameNumber> frames(const ItemSpan& item, std::int64_t ordinal, Random random) const;
  /// For `every` on an item with matches: the starts of the clips that hold one, or without clips
  /// the time of the first match in each period.
  std::vector<double> matching_starts(const ItemSpan& item) const;
  std::vector<FrameNumber> frames_from(const ItemSpan& item, double start) const;
  std::string describe() const;

 private:
  bool timed() const { return sampling_.clip || sampling_.fps || sampling_.every; }
  double start(const ItemSpan& item, Random& random) const;
  /// The clip spans the time of the item's anchor or of a match, but need not show that frame.
  double start_on_grid(const ItemSpan& item, Random& random) const;
  /// The rate and the number of frames of a clip that lasts `length`.
  std::pair<double, std::int64_t> grid(const VideoIndex& index, double length) const;

  /// In the source's time.
  std::optional<double> clip() const {
    return sampling_.clip ? std::optional(*sampling_.clip * speed_) : std::nullopt;
  }

  /// Copies share it, since it may have a list for each item.
  std::shared_ptr<const Sampling> shared_;
  const Sampling& sampling_;
  double speed_ = 1;
};

}  // namespace frameloom
