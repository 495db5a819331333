// What the process as a whole owns: cores, and state that must not cross a fork.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

#include "base/cancel.h"

namespace frameloom {

/// The cores that affinity and the container's quota let this process use.
int usable_cores();

/// Differs between a process and its forked child.
int fork_generation();

/// The process's one T. A forked child gets a new one, since the parent's may hold locked mutexes
/// and threads that no longer exist. Never destroyed, so it is usable during exit.
template <class T>
T& per_process() {
  struct Slot {
    int generation = fork_generation();
    T value;
  };
  static std::atomic<Slot*> current = nullptr;
  Slot* slot = current.load();
  if (slot != nullptr && slot->generation == fork_generation()) return slot->value;
  auto* fresh = new Slot;
  if (current.compare_exchange_strong(slot, fresh)) return fresh->value;
  delete fresh;
  return slot->value;
}

/// Calls `body` for 0 to count - 1, starting them in order on up to `threads` threads. The first
/// exception keeps the rest from starting and is rethrown.
void parallel_for(std::size_t count, int threads, Cancel& cancel,
                  const std::function<void(std::size_t)>& body);

/// On all usable cores, under the token in scope.
inline void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) {
  parallel_for(count, usable_cores(), Cancel::current(), body);
}

}  // namespace frameloom
