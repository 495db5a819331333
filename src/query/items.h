#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/cancel.h"
#include "media/video_index.h"

namespace frameloom {

/// The files of a query, and the indexes of those used most recently (256 MiB at most).
/// Thread-safe.
class Items {
 public:
  explicit Items(std::vector<std::string> paths);

  const std::vector<std::string>& paths() const { return paths_; }
  std::size_t size() const { return paths_.size(); }
  /// The first item with the same path.
  std::size_t source_of(std::size_t item) const { return sources_[item]; }
  /// Items with the same path get the same object.
  std::shared_ptr<const VideoIndex> index(std::size_t item, Cancel& cancel) const;

 private:
  using Recent = std::list<std::pair<std::size_t, std::shared_ptr<const VideoIndex>>>;
  /// Needs the lock.
  std::shared_ptr<const VideoIndex> cached(std::size_t source) const;

  std::vector<std::string> paths_;
  std::vector<std::size_t> sources_;

  mutable std::mutex mutex_;
  mutable Recent recent_;
  mutable std::unordered_map<std::size_t, Recent::iterator> places_;
  mutable std::size_t bytes_ = 0;
};

}  // namespace frameloom
