#include "query/items.h"

#include "media/open_index.h"

namespace frameloom {
namespace {

constexpr std::size_t kIndexBudget = 256 << 20;

}  // namespace

Items::Items(std::vector<std::string> paths) : paths_(std::move(paths)) {
  std::unordered_map<std::string_view, std::size_t> first_items;
  for (const std::string& path : paths_) {
    sources_.push_back(first_items.try_emplace(path, sources_.size()).first->second);
  }
}

std::shared_ptr<const VideoIndex> Items::cached(std::size_t source) const {
  const auto place = places_.find(source);
  if (place == places_.end()) return nullptr;
  recent_.splice(recent_.begin(), recent_, place->second);
  return place->second->second;
}

std::shared_ptr<const VideoIndex> Items::index(std::size_t item, Cancel& cancel) const {
  const std::size_t source = sources_[item];
  std::unique_lock lock(mutex_);
  if (auto known = cached(source)) return known;
  lock.unlock();
  auto opened = open_index(open_source(paths_[source]), std::nullopt, cancel);
  lock.lock();
  if (auto raced = cached(source)) return raced;
  places_[source] = recent_.emplace(recent_.begin(), source, opened);
  bytes_ += opened->memory_bytes();
  while (bytes_ > kIndexBudget && recent_.size() > 1) {
    bytes_ -= recent_.back().second->memory_bytes();
    places_.erase(recent_.back().first);
    recent_.pop_back();
  }
  return opened;
}

}  // namespace frameloom
