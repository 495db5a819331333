#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>

#include "base/cancel.h"

namespace frameloom {

/// Lets only so many threads do something at once, in the order in which they ask.
class Turns {
 public:
  /// Held for as long as the turn lasts. The Turns must outlive it.
  using Turn = std::shared_ptr<const void>;

  explicit Turns(int count) : free_(count) {}

  /// Null if all are taken.
  Turn try_take() {
    const std::lock_guard lock(mutex_);
    return free_ > 0 && waiting_.empty() ? take_free() : nullptr;
  }

  Turn take(Cancel& cancel) {
    std::unique_lock lock(mutex_);
    const std::uint64_t place = *waiting_.insert(places_++).first;
    const auto leave = [&] {
      waiting_.erase(place);
      changed_.notify_all();
    };
    while (!changed_.wait_for(lock, Cancel::kPollInterval,
                              [&] { return free_ > 0 && *waiting_.begin() == place; })) {
      lock.unlock();
      try {
        cancel.check();
      } catch (...) {
        lock.lock();
        leave();
        throw;
      }
      lock.lock();
    }
    leave();
    return take_free();
  }

 private:
  Turn take_free() {
    --free_;
    return {this, [](Turns* turns) {
              const std::lock_guard lock(turns->mutex_);
              ++turns->free_;
              turns->changed_.notify_all();
            }};
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  int free_;
  std::uint64_t places_ = 0;
  std::set<std::uint64_t> waiting_;
};

}  // namespace frameloom
