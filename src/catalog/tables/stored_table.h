#pragma once

#include <functional>

#include "catalog/tables/parquet_file.h"

namespace frameloom::catalog {

/// One dataset as a revision or a draft has it.
struct Dataset {
  std::shared_ptr<Repository> repository;
  std::string name;
  DatasetRecord record;

  /// The names of a collection's stored tables.
  std::vector<std::string> tables_of(const std::string& collection) const;
  /// Equal wherever these tables are, for the keys of caches.
  std::string cache_key(const std::string& purpose, const ColumnNames& tables) const;
};

/// A set of media ids; by default all of them.
class MediaSet {
 public:
  MediaSet() = default;
  /// One flag for each id.
  explicit MediaSet(const Flags& members);
  static MediaSet of(std::span<const std::int32_t> ids);

  bool is_all() const { return members_before_.empty(); }
  bool any_in(std::int64_t first, std::int64_t last) const {
    const auto before = [&](std::int64_t id) {
      return members_before_[std::min(id, std::ssize(members_before_) - 1)];
    };
    return is_all() || before(last + 1) > before(first);
  }
  bool contains(std::int32_t id) const { return any_in(id, id); }

 private:
  std::vector<std::int32_t> members_before_;
};

/// The unit of reading: a row group.
struct Part {
  /// Its first row's position in the table.
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
  std::size_t file = 0;
  int group = 0;
  std::shared_ptr<const ParquetFile> opened;
};

/// The stored rows of one table, which may be none. Thread-safe.
class StoredTable {
 public:
  StoredTable(const Dataset& dataset, const std::string& name);

  /// Each file names its revision, unless a draft added it.
  const TableManifest& manifest() const { return manifest_; }
  std::int64_t size() const { return first_rows_.back(); }
  std::int64_t first_row(std::size_t file) const { return first_rows_[file]; }
  /// Null for a column that was never written.
  Type type(const std::string& column) const;

  /// Those that may hold rows of these media, in order.
  std::vector<Part> parts(const MediaSet& media = {}) const;
  std::vector<Part> parts_of_file(std::size_t file) const;
  /// A column that was never written has its collection's type for it, or the null type. With
  /// `coded`, text may come as a dictionary.
  Rows read(const Part& part, const ColumnNames& columns, bool coded = false) const;
  /// May hold rows of other media too.
  Rows read_all(const ColumnNames& columns, const MediaSet& media = {}) const;
  /// Every stored column, as it must be written again.
  Rows read_file(std::size_t file) const;
  /// Gives rows read from `file`, or from a companion of it, the table's columns and types.
  Rows conform(const Rows& rows, const ColumnNames& columns, const DataFile& file,
               bool coded) const;

 private:
  std::shared_ptr<Repository> repository_;
  std::string name_;
  TableManifest manifest_;
  std::vector<std::int64_t> first_rows_{0};
};

}  // namespace frameloom::catalog
