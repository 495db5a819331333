// What a project says about its revisions.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "frameloom/table.h"

namespace frameloom {

/// One step of a revision.
struct Change {
  /// "append", "update", "delete", "compact" or "index".
  std::string action;
  std::string dataset;
  std::string collection;
  std::int64_t rows = 0;
};

/// Rows of the input that were not stored.
struct LeftOut {
  std::string source;
  std::string collection;
  std::string reason;
  std::int64_t rows = 0;
  /// Where the first of them is, and what it holds.
  std::string first;
};

/// What an edit did.
struct Commit {
  /// The latest revision, which is a new one unless nothing changed. Empty inside a transaction.
  std::string revision;
  std::vector<Change> changes;
  std::vector<LeftOut> left_out;
};

struct Revision {
  std::string hash;
  /// Empty for the first.
  std::string parent;
  std::int64_t number = 0;
  std::chrono::sys_time<std::chrono::microseconds> time;
  std::string message;
  std::vector<Change> changes;
  std::vector<std::string> tags;
  /// Garbage collection has given up its rows.
  bool expired = false;
};

/// How one collection differs between two revisions.
struct Difference {
  std::string dataset;
  std::string collection;
  std::int64_t added = 0;
  std::int64_t removed = 0;
  std::int64_t changed = 0;
  std::vector<std::string> added_columns;
  std::vector<std::string> removed_columns;
  /// If asked for: the rows, with a column `change` of "added", "removed", "before" or "after".
  Table rows;
};

struct Verification {
  std::int64_t revisions = 0;
  std::int64_t files = 0;
  std::int64_t sources = 0;
  /// Each names a file and what is wrong with it.
  std::vector<std::string> problems;
};

struct Collected {
  std::int64_t expired_revisions = 0;
  std::int64_t removed_files = 0;
  std::int64_t removed_bytes = 0;
  /// A writer was at work, so no file was removed.
  bool postponed = false;
};

struct Pushed {
  std::string revision;
  std::int64_t revisions = 0;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
};

std::string to_json(const Commit& commit);
std::string to_json(const Revision& revision);
/// Without its rows.
std::string to_json(const Difference& difference);
std::string to_json(const Verification& verification);
std::string to_json(const Collected& collected);
std::string to_json(const Pushed& pushed);

}  // namespace frameloom
