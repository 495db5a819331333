// Where a project's files live. Keys are relative paths, and no file ever changes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "frameloom/source.h"

namespace frameloom::catalog {

/// Bytes that stay valid while `owner` lives.
struct Mapped {
  ByteView bytes;
  std::shared_ptr<const void> owner;
};

/// Released when its last copy goes, or when the process dies.
using Lock = std::shared_ptr<const void>;

/// Thread-safe. Failures are IoErrors.
class Store {
 public:
  explicit Store(std::string location) : location_(std::move(location)) {}
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  /// An absolute path or a URL, with no slash at the end.
  const std::string& location() const { return location_; }
  std::string path(const std::string& key) const { return location_ + "/" + key; }

  std::shared_ptr<const Source> open(const std::string& key, bool whole = false) const;
  /// Nothing if there is no such file.
  std::optional<std::string> get(const std::string& key) const;
  virtual Mapped map(const std::string& key) const;
  /// The names in a folder; nothing if this kind of store cannot list.
  virtual std::optional<std::vector<std::string>> list(const std::string& folder) const = 0;

  /// For a key that its content decides. The file is durable once a later claim() has returned.
  virtual void put(const std::string& key, ByteView content) = 0;
  /// Creates the file whole and durably, unless it exists. Of all callers with different contents,
  /// exactly one gets true.
  virtual bool claim(const std::string& key, const std::string& content) = 0;

  /// Where the search for the newest log entry may start. It may be stale.
  virtual std::int64_t log_hint() const { return 0; }
  virtual void set_log_hint(std::int64_t) {}
  /// Keeps garbage collection from taking files that no revision names yet.
  virtual Lock begin_writing() { return nullptr; }
  /// Makes other writers wait to commit, where the store can. Correctness never rests on it.
  virtual Lock take_turn() { return nullptr; }

  /// Null while anyone is writing. These two throw unless the store is local.
  virtual Lock exclude_writers();
  /// Returns the bytes freed.
  virtual std::int64_t remove(const std::string& key);

 private:
  std::string location_;
};

std::shared_ptr<Store> open_store(const std::string& location);
std::shared_ptr<Store> open_local_store(const std::string& path);
std::shared_ptr<Store> open_remote_store(const std::string& url);

/// The seam for fault tests: a local store calls it before each step that changes the disk, and
/// fails with the errno that it returns unless that is 0.
inline int (*before_disk_step)(const char* step) = nullptr;

}  // namespace frameloom::catalog
