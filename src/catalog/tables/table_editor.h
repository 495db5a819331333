#pragma once

#include "catalog/tables/stored_table.h"

namespace frameloom::catalog {

/// The most rows in a file, and so the most that a change to one row writes again.
inline constexpr std::int64_t kRowsPerFile = 1 << 17;

/// Changes one table of a draft. Each call writes its files and points the dataset at the result.
class TableEditor {
 public:
  TableEditor(Dataset& dataset, std::string name) : dataset_(dataset), name_(std::move(name)) {}

  StoredTable table() const { return {dataset_, name_}; }

  void append(std::vector<Rows> parts);
  /// Calls `change` for each file, side by side. It returns the file's new rows, or nothing to
  /// leave it alone.
  void rewrite(
      const std::function<std::optional<Rows>(const StoredTable&, std::size_t file)>& change);
  /// The same for the files that hold these rows, which ascend. `change` gets all of a file's rows
  /// and the positions of the given ones among them.
  void rewrite(const Positions& rows,
               const std::function<std::optional<Rows>(Rows all, const Positions& given,
                                                       std::size_t first)>& change);
  void remove(const Positions& rows);
  /// Sees rows as a change would leave them, and throws to refuse that.
  using Check = std::function<void(const Rows&)>;
  /// Sets columns of the rows at these positions, which ascend. False if that changed nothing.
  bool overwrite_at(const Positions& positions, const Rows& values, const Check& check = {});
  /// The same for the stored rows with the keys of `rows`. Returns the positions of the given rows
  /// that matched none.
  Positions overwrite(const Rows& rows, const ColumnNames& key, const Check& check = {});
  /// Joins neighbouring files as far as they fit in one. Returns the rows that it moved.
  std::int64_t compact();
  /// For changes to the properties, the companions or the schema.
  void amend(const std::function<void(TableManifest&)>& change);

 private:
  DataFile write(const Rows& rows) const;
  /// Replaces each range of files, given as its first and its end, by one file.
  void join(const std::vector<std::pair<std::size_t, std::size_t>>& ranges);
  void join_small_tail();

  Dataset& dataset_;
  std::string name_;
};

}  // namespace frameloom::catalog
