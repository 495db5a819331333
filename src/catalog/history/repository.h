#pragma once

#include <atomic>
#include <functional>

#include "base/recent.h"
#include "catalog/history/records.h"
#include "catalog/store/store.h"

namespace frameloom::catalog {

using RevisionPointer = std::shared_ptr<const RevisionRecord>;

/// The newest entry of the log.
struct Head {
  /// -1 where there is no project yet.
  std::int64_t position = -1;
  RevisionPointer revision;
  State state;
};

/// The records in a store, and the log that orders them. Thread-safe.
class Repository {
 public:
  explicit Repository(std::shared_ptr<Store> store) : store_(std::move(store)) {}

  Store& store() const { return *store_; }
  const std::string& location() const { return store_->location(); }

  /// How many of its files are best read side by side.
  int reading_threads() const;

  /// Looks in the store each time.
  Head head() const;
  /// Makes this the entry after `seen`. False if another writer's took that place.
  bool advance(const Head& seen, const std::string& revision, const State& state);

  RevisionPointer revision(const std::string& hash) const;
  std::shared_ptr<const TableManifest> manifest(const std::string& hash) const;
  /// These return the hash.
  std::string put(const TableManifest& manifest);
  std::string put_revision(const RevisionPointer& parent, std::string message,
                           std::vector<Change> changes, Datasets datasets);
  StoredFile put_data(ByteView content, std::string_view extension);
  /// The whole of a file that its hash names. Throws DataError if it is missing or differs.
  std::string read_checked(const std::string& key) const;

  /// The newest ancestor of `from`, or itself, that is not `too_new`. Null if there is none.
  RevisionPointer newest_except(RevisionPointer from,
                                const std::function<bool(const Ancestor&)>& too_new) const;
  RevisionPointer parent(const RevisionRecord& revision) const;
  bool descends(const RevisionPointer& from, const RevisionRecord& ancestor) const;

  /// Keeps what `make` derives from immutable files. It returns a T and that one's size in bytes.
  template <class T, class Make>
  std::shared_ptr<const T> cached(const std::string& key, const Make& make) const {
    auto found = cache_.find(key);
    if (!found) {
      auto [value, bytes] = make();
      found = cache_.keep(key, std::make_shared<const T>(std::move(value)), bytes);
    }
    return std::static_pointer_cast<const T>(found);
  }

  static std::string log_key(std::int64_t position);
  static std::string revision_key(const std::string& hash) { return "revisions/" + hash + ".json"; }
  static std::string object_key(const std::string& hash) { return "objects/" + hash + ".json"; }
  static std::string hash_of(const State& state);

 private:
  template <class Record>
  std::shared_ptr<const Record> object(const std::string& hash) const;

  std::shared_ptr<Store> store_;
  mutable std::atomic<std::int64_t> seen_position_ = -1;
  mutable Recent<std::string, void> cache_{384 << 20};
};

}  // namespace frameloom::catalog
