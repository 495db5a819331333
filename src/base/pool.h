#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <new>

namespace frameloom {

/// Idle objects that are costly to make. Past the budget the oldest are destroyed, outside the
/// lock. Thread-safe.
template <class T>
class Pool {
 public:
  explicit Pool(std::size_t budget) : budget_(budget) {}

  /// The most recently returned object that `fits`, or null.
  template <class Fits>
  std::unique_ptr<T> take(const Fits& fits) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(idle_, [&](const Entry& e) { return fits(*e.object); });
    if (found == idle_.end()) return nullptr;
    std::unique_ptr<T> object = std::move(found->object);
    total_ -= found->cost;
    idle_.erase(found);
    return object;
  }

  /// The newest object is kept even if it alone is over the budget. Destructors call this, so
  /// without memory for its entry the object is destroyed instead.
  void put(std::unique_ptr<T> object, std::size_t cost) noexcept try {
    std::list<Entry> evicted;
    const std::lock_guard lock(mutex_);
    idle_.push_front({std::move(object), cost});
    total_ += cost;
    while (total_ > budget_ && idle_.size() > 1) {
      total_ -= idle_.back().cost;
      evicted.splice(evicted.end(), idle_, std::prev(idle_.end()));
    }
  } catch (const std::bad_alloc&) {
  }

 private:
  struct Entry {
    std::unique_ptr<T> object;
    std::size_t cost;
  };

  const std::size_t budget_;
  std::mutex mutex_;
  std::list<Entry> idle_;
  std::size_t total_ = 0;
};

}  // namespace frameloom
