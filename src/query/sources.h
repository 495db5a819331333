#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/cancel.h"
#include "base/recent.h"
#include "media/video_index.h"

namespace frameloom {

/// The distinct sources of a query, and the indexes of those used most recently (256 MiB at most).
/// Thread-safe.
class Sources {
 public:
  struct Entry {
    std::string name;
    /// May hold credentials. Empty for a source that came ready-made.
    std::string location;
    bool is_image = false;
    bool remote = false;
  };
  using Open = std::function<std::shared_ptr<const VideoIndex>(std::size_t source)>;

  Sources(std::vector<Entry> entries, Open open);

  const Entry& operator[](std::size_t source) const { return entries_[source]; }
  bool any_remote() const { return any_remote_; }
  /// How many sources are best opened side by side.
  int opening_threads() const;
  /// Null unless it is in the cache.
  std::shared_ptr<const VideoIndex> cached_index(std::size_t source) const {
    return recent_.find(source);
  }
  std::shared_ptr<const VideoIndex> index(std::size_t source, Cancel& cancel) const;

 private:
  std::vector<Entry> entries_;
  Open open_;
  bool any_remote_;
  mutable Recent<std::size_t, VideoIndex> recent_{256 << 20};
};

}  // namespace frameloom
