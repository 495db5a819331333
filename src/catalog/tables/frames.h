// Every frame of every source has a row, of which only those that users wrote to are stored.
#pragma once

#include "catalog/tables/media.h"

namespace frameloom::catalog {

/// Orders by the first number, then by the frame.
inline std::int64_t frame_key(std::int64_t subject, std::int32_t frame) {
  return subject << 32 | frame;
}

/// Looks up columns of any frames of some media. Thread-safe.
class FrameFacts {
 public:
  FrameFacts(const Media& media, ColumnNames columns, const MediaSet& wanted);

  /// `frames` has media_id and frame.
  Rows look_up(const Rows& frames) const;

 private:
  const Media& media_;
  ColumnNames columns_;
  Rows stored_;
  /// Ascending, each with its row of `stored_`.
  std::vector<std::int64_t> stored_keys_;
  Positions stored_rows_;
  /// The frames with objects, ascending, each with their number.
  std::vector<std::int64_t> object_keys_;
  std::vector<std::int32_t> object_counts_;
};

}  // namespace frameloom::catalog
