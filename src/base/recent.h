#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace frameloom {

/// The values used most recently, within a budget of bytes. Thread-safe.
template <class Key, class T>
class Recent {
 public:
  using Pointer = std::shared_ptr<const T>;

  explicit Recent(std::size_t budget) : budget_(budget) {}

  /// Null on a miss.
  Pointer find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto place = places_.find(key);
    if (place == places_.end()) return nullptr;
    order_.splice(order_.begin(), order_, place->second);
    return place->second->value;
  }

  /// Returns the value that is kept, which is another thread's if that came first.
  Pointer keep(const Key& key, Pointer value, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto [place, fresh] = places_.try_emplace(key);
    if (!fresh) return place->second->value;
    place->second = order_.insert(order_.begin(), {key, value, bytes});
    for (bytes_ += bytes; bytes_ > budget_ && order_.size() > 1; order_.pop_back()) {
      bytes_ -= order_.back().bytes;
      places_.erase(order_.back().key);
    }
    return value;
  }

 private:
  struct Kept {
    Key key;
    Pointer value;
    std::size_t bytes;
  };

  const std::size_t budget_;
  std::mutex mutex_;
  std::list<Kept> order_;
  std::unordered_map<Key, typename std::list<Kept>::iterator> places_;
  std::size_t bytes_ = 0;
};

}  // namespace frameloom
