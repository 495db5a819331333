// The only place that knows the Parquet library.
#pragma once

#include <optional>

#include "catalog/history/repository.h"
#include "catalog/rows.h"
#include "frameloom/expression.h"

namespace parquet {
class FileMetaData;
}

namespace frameloom::catalog {

/// A column of this name is stored uncompressed, each row's values in one piece.
inline constexpr const char* kVectorColumn = "vector";

std::shared_ptr<arrow::Buffer> encode_parquet(const Rows& rows, std::int64_t rows_per_group);
StoredFile put_parquet(Repository& repository, const arrow::Buffer& encoded);

/// Whole files that users give and get.
Table read_parquet(std::shared_ptr<arrow::Buffer> content);
void write_parquet(const Table& table, const std::string& path);

/// One of a project's files. Thread-safe.
class ParquetFile {
 public:
  /// Reads the footer, unless the repository has it in memory.
  static std::shared_ptr<const ParquetFile> open(const Repository& repository,
                                                 const StoredFile& file);

  int group_count() const;
  std::int64_t rows_in(int group) const;
  bool has(const std::string& column) const { return columns_.contains(column); }
  /// The least and greatest value in a row group, where the file says.
  std::optional<std::pair<Value, Value>> bounds(int group, const std::string& column) const;
  /// Columns that the file lacks are left out. With `coded`, text that is stored as a dictionary
  /// stays one.
  Rows read(int group, const ColumnNames& columns, bool coded) const;

 private:
  std::shared_ptr<const Source> source_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  /// Of each column chunk, by row group and then by leaf.
  std::vector<std::uint64_t> hashes_;
  /// The leaves of each column.
  std::map<std::string, std::vector<int>> columns_;
};

}  // namespace frameloom::catalog
