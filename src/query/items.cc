#include "query/items.h"

#include "base/process.h"
#include "io/location.h"
#include "media/image/image_index.h"
#include "media/open_index.h"

namespace frameloom {
namespace {

constexpr std::size_t kIndexBudget = 256 << 20;
constexpr int kRemoteOpeningThreads = 64;
constexpr int kMostOpeningThreads = 8;

}  // namespace

Items::Items(std::vector<Item> items, double image_rate)
    : items_(std::move(items)), image_rate_(image_rate) {
  std::unordered_map<std::string_view, std::size_t> by_location;
  std::unordered_map<const Source*, std::size_t> by_source;
  for (const Item& item : items_) {
    const Listed& file = item.file;
    const std::size_t own = sources_.size();
    if (!item.images.empty()) {  // Two globs may pick different images of one folder.
      sources_.push_back(own);
    } else if (file.location.empty() && file.source) {
      sources_.push_back(by_source.try_emplace(file.source.get(), own).first->second);
    } else {
      sources_.push_back(by_location.try_emplace(file.location, own).first->second);
    }
    names_.push_back(file.source ? file.source->name() : display_name(file.location));
    any_remote_ |= file.source ? file.source->remote() : is_url(file.location);
  }
}

std::vector<std::string> Items::locations() const {
  std::vector<std::string> locations;
  for (const Item& item : items_) locations.push_back(item.file.location);
  return locations;
}

bool Items::is_image(std::size_t item) const {
  return items_[item].images.empty() && kind_of(names_[item]) == FileKind::kImage;
}

int Items::opening_threads() const {
  return any_remote_ ? kRemoteOpeningThreads : std::min(usable_cores(), kMostOpeningThreads);
}

std::shared_ptr<const VideoIndex> Items::cached(std::size_t source) const {
  const auto place = places_.find(source);
  if (place == places_.end()) return nullptr;
  recent_.splice(recent_.begin(), recent_, place->second);
  return place->second->index;
}

std::shared_ptr<const VideoIndex> Items::cached_index(std::size_t item) const {
  const std::lock_guard lock(mutex_);
  return cached(sources_[item]);
}

std::shared_ptr<const VideoIndex> Items::index(std::size_t item, Cancel& cancel) const {
  const std::size_t source = sources_[item];
  if (auto known = cached_index(source)) return known;
  const Cancel::Scope scope(cancel);
  const auto& [file, images] = items_[source];
  auto opened = images.empty() ? open_index(file.open(), std::nullopt, cancel)
                               : index_images(join_images(file.location, images), image_rate_);
  const std::lock_guard lock(mutex_);
  if (auto raced = cached(source)) return raced;
  places_[source] =
      recent_.emplace(recent_.begin(), Cached{source, opened, opened->memory_bytes()});
  bytes_ += recent_.front().bytes;
  while (bytes_ > kIndexBudget && recent_.size() > 1) {
    bytes_ -= recent_.back().bytes;
    places_.erase(recent_.back().source);
    recent_.pop_back();
  }
  return opened;
}

}  // namespace frameloom
