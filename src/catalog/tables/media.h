#pragma once

#include "catalog/tables/stored_table.h"
#include "frameloom/geometry.h"
#include "media/timeline.h"

namespace frameloom::catalog {

/// A dataset's sources, by id. Its columns are read once and kept by the repository. Thread-safe.
class Media {
 public:
  explicit Media(Dataset dataset);

  /// The ids in use, ascending, which is also the table's order.
  std::span<const std::int32_t> ids() const { return values<std::int32_t>(ids_); }
  /// Above every id.
  std::int32_t id_limit() const { return dataset_.record.next_media_id; }
  /// -1 for an id that is not in use.
  std::int64_t row(std::int32_t id) const { return id < std::ssize(*rows_) ? (*rows_)[id] : -1; }

  /// In the table's order.
  Array column(const std::string& name) const;
  /// The value for each of `ids`; text comes as a dictionary where that is smaller.
  Array column(const std::string& name, std::span<const std::int32_t> ids) const;
  /// "HxW" for each of `ids`, as a dictionary.
  Array spaces(std::span<const std::int32_t> ids) const;
  /// When each frame, or the one `later` frames after it, comes on screen.
  Array times(std::span<const std::int32_t> ids, const Array& frames, int later = 0) const;

  const Dataset& dataset() const { return dataset_; }

 private:
  Array spread(const Array& by_row, std::span<const std::int32_t> ids) const;

  Dataset dataset_;
  Array ids_;
  std::shared_ptr<const Positions> rows_;
};

/// What loops over rows need to know of one source after another. Not thread-safe.
class MediaFacts {
 public:
  explicit MediaFacts(const Media& media) : media_(media) {}

  std::string_view uri(std::int32_t id) { return text_at(*column(uris_, "uri"), media_.row(id)); }
  std::int32_t frames(std::int32_t id) { return number(frames_, "frames", id); }
  Size size(std::int32_t id) {
    return {number(heights_, "height", id), number(widths_, "width", id)};
  }
  Orientation orientation(std::int32_t id);
  /// Valid until the next call.
  const Timeline& timeline(std::int32_t id);

  static std::int32_t encode(Orientation orientation);

 private:
  const Array& column(Array& kept, const char* name) {
    if (!kept) kept = media_.column(name);
    return kept;
  }
  std::int32_t number(Array& kept, const char* name, std::int32_t id) {
    return values<std::int32_t>(column(kept, name))[media_.row(id)];
  }

  const Media& media_;
  Array uris_, frames_, heights_, widths_, orientations_, timelines_;
  std::int32_t timed_id_ = -1;
  std::optional<Timeline> timeline_;
};

}  // namespace frameloom::catalog
