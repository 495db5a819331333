#pragma once

#include "catalog/tables/collections.h"
#include "catalog/tables/frames.h"
#include "catalog/tables/tracks.h"

namespace frameloom::catalog {

/// The columns that users see in a collection, without reading any rows.
ColumnNames visible_columns(const Dataset& dataset, const Collection& collection);

/// A collection as users see it: its stored rows with the derived columns. Thread-safe.
class View {
 public:
  struct Piece {
    /// `first_row` counts through all of the collection's tables.
    Part part;
    std::size_t table = 0;
  };

  /// `media` must outlive it.
  View(const Media& media, const std::string& collection);

  const Collection& collection() const { return collection_; }
  const std::vector<std::string>& table_names() const { return table_names_; }
  /// The position of a table's first row; of the number of tables, the number of rows.
  std::int64_t first_row(std::size_t table) const { return first_rows_[table]; }
  /// Those of the ascending positions that are in one table, counted from its first row.
  Positions rows_in(std::size_t table, const Positions& positions) const;
  std::int64_t size() const { return tracks_ ? tracks_->size() : first_rows_.back(); }

  /// The rows of one piece that a scan has found.
  struct Found {
    /// The stored ones among the wanted columns, for all of the piece's rows.
    Rows stored;
    Positions kept;
    std::int64_t first_row = 0;
    /// The wanted columns of the kept rows. Text may come as a dictionary.
    std::function<Rows()> rows;
  };

  /// Calls `visit` side by side for each piece with rows of these media that meet the condition,
  /// which may also name columns of the media. Returns its results in order, with T() for some
  /// pieces that had none.
  template <class T, class Visit>
  std::vector<T> scan(const MediaSet& media, const std::optional<Expression>& condition,
                      const ColumnNames& columns, const Visit& visit) const {
    std::vector<T> results;
    scan_pieces(
        media, condition, columns, [&](std::size_t pieces) { results.resize(pieces); },
        [&](std::size_t piece, const Found& found) { results[piece] = visit(found); });
    return results;
  }

  /// The rows at these positions, in any order, with plain text.
  Rows take(const Positions& positions, const ColumnNames& columns) const;
  /// Adds the derived ones among `columns` to stored rows.
  Rows derive(Rows stored, const ColumnNames& columns, std::size_t table,
              const FrameFacts* frames = nullptr) const;
  /// No rows, with the types that the columns have.
  Rows empty(const ColumnNames& columns) const;

 private:
  void scan_pieces(const MediaSet& media, const std::optional<Expression>& condition,
                   const ColumnNames& columns,
                   const std::function<void(std::size_t pieces)>& prepare,
                   const std::function<void(std::size_t piece, const Found&)>& visit) const;
  std::vector<Piece> pieces(const MediaSet& media) const;
  ColumnNames stored_columns_for(const ColumnNames& columns) const;
  Rows read_stored(const Piece& piece, const ColumnNames& columns) const;
  std::optional<FrameFacts> frame_facts(const ColumnNames& columns, const MediaSet& media) const;

  const Media& media_;
  const Collection& collection_;
  std::vector<std::string> table_names_;
  std::vector<StoredTable> tables_;
  std::vector<std::int64_t> first_rows_{0};
  std::shared_ptr<const Tracks> tracks_;
};

}  // namespace frameloom::catalog
