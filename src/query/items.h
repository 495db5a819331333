#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/cancel.h"
#include "io/listing.h"
#include "media/video_index.h"

namespace frameloom {

struct Item {
  Listed file;
  /// Not empty if `file` names a folder of numbered images.
  std::vector<Listed> images;
};

/// The sources of a query, and the indexes of those used most recently (256 MiB at most).
/// Thread-safe.
class Items {
 public:
  Items(std::vector<Item> items, double image_rate);

  const std::vector<std::string>& names() const { return names_; }
  std::vector<std::string> locations() const;
  std::size_t size() const { return items_.size(); }
  /// Whether its name says that it is a single image.
  bool is_image(std::size_t item) const;
  bool any_remote() const { return any_remote_; }
  /// How many sources are best opened side by side.
  int opening_threads() const;
  /// The first item with the same location.
  std::size_t source_of(std::size_t item) const { return sources_[item]; }
  /// Null unless it is in the cache.
  std::shared_ptr<const VideoIndex> cached_index(std::size_t item) const;
  /// Items with the same location get the same object.
  std::shared_ptr<const VideoIndex> index(std::size_t item, Cancel& cancel) const;

 private:
  struct Cached {
    std::size_t source;
    std::shared_ptr<const VideoIndex> index;
    std::size_t bytes;
  };
  using Recent = std::list<Cached>;
  /// Needs the lock.
  std::shared_ptr<const VideoIndex> cached(std::size_t source) const;

  std::vector<Item> items_;
  double image_rate_;
  std::vector<std::string> names_;
  bool any_remote_ = false;
  std::vector<std::size_t> sources_;

  mutable std::mutex mutex_;
  mutable Recent recent_;
  mutable std::unordered_map<std::size_t, Recent::iterator> places_;
  mutable std::size_t bytes_ = 0;
};

}  // namespace frameloom
