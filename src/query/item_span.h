#pragma once

#include <algorithm>
#include <span>

#include "query/items.h"

namespace frameloom {

/// An item, placed in the time of its opened source.
struct ItemSpan {
  ItemSpan(const VideoIndex& opened, const Items& items, std::size_t item)
      : index(opened),
        number(item),
        extent(items.all[item].extent),
        anchor(items.all[item].anchor),
        matches(items.matches_of(item)),
        named_like_an_image(items.source_of(item).is_image) {
    if (extent.last < 0) extent.last = index.frame_count() - 1;
  }

  double begin() const { return index.seconds({extent.first}); }
  double end() const {
    return extent.last + 1 == index.frame_count() ? index.duration()
                                                  : index.seconds({extent.last + 1});
  }
  std::int32_t matching_frames() const {
    return matches.empty() ? extent.size() : matches.back().before + matches.back().frames.size();
  }
  FrameNumber matching_frame(std::int32_t ordinal) const {
    return frameloom::matching_frame(extent, matches, ordinal);
  }

  const VideoIndex& index;
  /// Its position in the selection.
  std::size_t number;
  FrameRun extent;
  std::int32_t anchor;
  std::span<const Match> matches;
  bool named_like_an_image;
};

}  // namespace frameloom
