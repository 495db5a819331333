// The JSON files of a project. docs/format.md specifies them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "frameloom/history.h"

namespace arrow {
class Schema;
}

namespace frameloom::catalog {

inline constexpr int kFormatVersion = 1;

/// A file under data/.
struct StoredFile {
  /// The hash of its content, and an extension.
  std::string name;
  std::int64_t bytes = 0;
  /// Of a Parquet file: its footer, and before that the hashes of its column chunks.
  std::int64_t footer_bytes = 0;
  std::string footer_hash;

  std::string key() const { return "data/" + name; }
};

struct DataFile {
  StoredFile parquet;
  std::int64_t rows = 0;
  std::int32_t first_media = 0;
  std::int32_t last_media = 0;
  /// Of the rows that name none. If this is empty too, that of the TableRef.
  std::string revision;
  /// Files derived from its rows, by purpose.
  std::map<std::string, StoredFile> companions;
};

struct TableManifest {
  std::shared_ptr<arrow::Schema> schema;
  std::vector<DataFile> files;
  std::map<std::string, std::string> properties;
};

struct TableRef {
  std::string manifest;
  /// The revision that wrote the manifest. A revision cannot hold its own hash, so it is empty in
  /// that one's file, and in a draft.
  std::string revision;

  bool operator==(const TableRef&) const = default;
};

struct DatasetRecord {
  /// Ids are never given out twice.
  std::int32_t next_media_id = 0;
  std::int64_t next_id = 1;
  std::map<std::string, TableRef> tables;

  bool operator==(const DatasetRecord&) const = default;
};
using Datasets = std::map<std::string, DatasetRecord>;

struct Ancestor {
  std::int64_t number = 0;
  std::int64_t microseconds = 0;
  std::string hash;
};

struct RevisionRecord {
  std::string hash;
  std::int64_t number = 0;
  std::int64_t microseconds = 0;
  std::string message;
  std::vector<Change> changes;
  /// The parent, then those whose numbers follow by clearing the lowest set bit.
  std::vector<Ancestor> ancestors;
  Datasets datasets;
};

/// From `microseconds` on, the untagged revisions from `first` and below `before` cannot be opened.
struct Expiry {
  std::int64_t first = 0;
  std::int64_t before = 0;
  std::int64_t microseconds = 0;
};

/// What changes without a revision.
struct State {
  std::map<std::string, std::string> tags;
  std::vector<Expiry> expiries;

  bool is_tagged(const std::string& revision) const;
  bool keeps(const RevisionRecord& revision) const;
};

struct LogRecord {
  std::string revision;
  std::string state;
  /// Tells apart two writers who propose the same change.
  std::string writer;
};

template <class Record>
std::string encode(const Record& record);
/// Throws DataError, naming `path`, for damage or a later format.
template <class Record>
Record decode(const std::string& text, const std::string& path);

}  // namespace frameloom::catalog
