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

  /// Calls `visit` side by side for each piece that may hold rows of these media that meet the
  /// condition, with `columns` of the rows that do and their positions in the collection. Text may
  /// come as a dictionary. The condition may also name columns of the media.
  using Visit =
      std::function<void(std::size_t piece, const Rows& rows, const Positions& positions)>;
  void scan(const MediaSet& media, const std::optional<Expression>& condition,
            const ColumnNames& columns, const std::function<void(std::size_t pieces)>& prepare,
            const Visit& visit) const;
  /// The same, with the results of `visit` in the pieces' order.
  template <class T, class Map>
  std::vector<T> map(const MediaSet& media, const std::optional<Expression>& condition,
                     const ColumnNames& columns, const Map& visit) const {
    std::vector<T> results;
    scan(
        media, condition, columns, [&](std::size_t pieces) { results.resize(pieces); },
        [&](std::size_t piece, const Rows& rows, const Positions& positions) {
          results[piece] = visit(rows, positions);
        });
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
