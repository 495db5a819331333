#pragma once

#include <string>
#include <utility>
#include <vector>

#include "catalog/arrays.h"
#include "frameloom/table.h"

namespace frameloom::catalog {

using ColumnNames = std::vector<std::string>;

inline bool has_name(const ColumnNames& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}
/// Appends those of `more` that are new.
inline void add_names(ColumnNames& names, const ColumnNames& more) {
  for (const std::string& name : more) {
    if (!has_name(names, name)) names.push_back(name);
  }
}

/// Named arrays of one length. Copies share the arrays.
class Rows {
 public:
  using Column = std::pair<std::string, Array>;

  explicit Rows(std::int64_t size = 0) : size_(size) {}
  explicit Rows(const arrow::RecordBatch& batch);

  std::int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const std::vector<Column>& columns() const { return columns_; }
  ColumnNames names() const;

  /// Null if there is no such column.
  Array find(std::string_view name) const;
  /// The column must exist.
  const Array& operator[](std::string_view name) const;
  template <class T>
  std::span<const T> view(std::string_view name) const {
    return values<T>((*this)[name]);
  }
  /// Replaces the column, or adds it at the end.
  Rows& set(const std::string& name, Array array);
  /// Returns what it removed, or null.
  Array remove(std::string_view name);

  Rows select(const ColumnNames& names) const;
  Rows take(const Positions& positions) const;
  Rows slice(std::int64_t first, std::int64_t count) const;
  bool equals(const Rows& other) const;
  std::int64_t bytes() const;
  std::shared_ptr<arrow::RecordBatch> batch() const;

 private:
  std::int64_t size_;
  std::vector<Column> columns_;
};

/// With no dictionaries.
Rows plain(const Rows& rows);
/// `rows`, with the columns of `values` at the given positions. A new column is null elsewhere.
Rows scatter(Rows rows, const Positions& positions, const Rows& values);

/// The type that holds the values of both. Throws std::invalid_argument, naming `column`.
Type common_type(const std::string& column, const Type& a, const Type& b);
/// Columns are matched by name; one that a part lacks is null there.
Rows concatenate(std::vector<Rows> parts);
/// The same, with each part as a chunk.
Table to_table(std::vector<Rows> parts);
/// Parts of up to `most` rows; one part if the table is empty.
std::vector<Rows> to_rows(const Table& table, std::int64_t most);

/// Equal for rows with equal values in `columns`, whose types must be the same.
std::vector<std::uint64_t> hash_rows(const Rows& rows, const ColumnNames& columns);

}  // namespace frameloom::catalog
