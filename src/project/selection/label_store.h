#pragma once

#include <mutex>

#include "catalog/tables/stored_table.h"
#include "frameloom/geometry.h"

namespace frameloom::selection {

/// One collection of one dataset, read as a loader asks for its sources. It keeps each column of
/// each row group that it has read. Thread-safe.
class LabelStore {
 public:
  struct Row {
    FrameRun frames;
    /// In the collection.
    std::int64_t position = 0;
    std::int64_t id = 0;
    std::optional<std::int64_t> track;
    /// Of boxes and outputs. Its sides are NaN where there is none.
    Box box;
  };
  /// Its rows, by frame.
  using Track = std::vector<const Row*>;
  struct OfSource {
    /// By first frame.
    std::vector<Row> rows;
    std::map<std::int64_t, Track> tracks;
    /// Tracks by their first frames, in lists for lengths of the same number of bits.
    std::map<int, std::vector<const Track*>> by_length;

    std::span<const Row> in_frame(std::int32_t frame) const;
    /// The tracks that begin before `last` and end after `first`, by id.
    std::vector<const Track*> tracks_across(std::int32_t first, std::int32_t last) const;
  };

  LabelStore(const catalog::Dataset& dataset, const std::string& collection);

  std::shared_ptr<const OfSource> of(std::int32_t media) const;
  /// The column that holds a row, and the row's place in it. It lives as long as this store.
  std::pair<const arrow::Array&, std::int64_t> cell(std::int64_t position,
                                                    const std::string& column) const;
  catalog::Rows take(const catalog::Positions& positions,
                     const catalog::ColumnNames& columns) const;

 private:
  struct Group {
    catalog::Part part;
    std::int64_t first_media = 0, last_media = 0;
    std::map<std::string, catalog::Array> columns;
    /// Its rows, by source.
    std::vector<std::int32_t> order;
  };
  /// These need the lock.
  const catalog::Array& column(Group& group, const std::string& name) const;
  void add_rows(Group& group, std::int32_t media, std::vector<Row>& rows) const;
  Group& group_of(std::int64_t position) const;

  const std::string collection_;
  const catalog::StoredTable table_;
  mutable std::mutex mutex_;
  mutable std::vector<Group> groups_;
  mutable Recent<std::int32_t, OfSource> sources_{128 << 20};
};

}  // namespace frameloom::selection
