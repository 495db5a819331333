// Tracks are derived: objects that share a track_id in one source form one.
#pragma once

#include "catalog/tables/stored_table.h"

namespace frameloom::catalog {

/// Smaller files are summarized when they are read.
inline constexpr std::int64_t kLeastRowsSummarized = 4096;

/// A row for each source, track and label among some objects, in that order.
Rows summarize_tracks(const Rows& objects);

/// All tracks of a dataset, ordered by source and id. Thread-safe.
class Tracks {
 public:
  /// Kept by the repository.
  static std::shared_ptr<const Tracks> of(const Dataset& dataset);

  std::int64_t size() const { return rows_.size(); }
  /// media_id, track_id, label, first_frame, last_frame, boxes, revision and the users' columns.
  /// A track with no objects has null frames.
  const Rows& rows() const { return rows_; }

  /// The track's row, or -1.
  std::int64_t find(std::int32_t media, std::int64_t track) const {
    if (media + 1 >= std::ssize(first_of_media_)) return -1;
    const auto first = ids_.begin() + first_of_media_[media];
    const auto last = ids_.begin() + first_of_media_[media + 1];
    if (first == last) return -1;
    // Most sources number their tracks without gaps.
    const std::uint64_t guess = static_cast<std::uint64_t>(track) - *first;
    const bool right = guess < static_cast<std::uint64_t>(last - first) &&
                       first[static_cast<std::int64_t>(guess)] == track;
    const auto found =
        right ? first + static_cast<std::int64_t>(guess) : std::lower_bound(first, last, track);
    return found != last && *found == track ? found - ids_.begin() : -1;
  }
  /// The same for rows with media_id and track_id.
  Positions find(const Rows& objects) const;

 private:
  explicit Tracks(const Dataset& dataset);

  Rows rows_;
  std::span<const std::int64_t> ids_;
  std::vector<std::int32_t> first_of_media_;
};

}  // namespace frameloom::catalog
