#pragma once

#include <cerrno>
#include <exception>
#include <stdexcept>

#include "base/host_memory.h"

namespace frameloom {

/// For the start of a thread. glibc allocates a library's thread-local state at its first use, such
/// as the first exception, and aborts if memory has run out by then.
inline void prepare_to_throw() {
  [[maybe_unused]] thread_local volatile int touched = 0;
  touched = std::uncaught_exceptions();
}

/// Calls `work`, and throws std::bad_alloc in place of its error if memory ran out on this thread.
/// Codecs and demuxers often report that as bad data, for which a sample could be skipped.
template <class Work>
auto blaming_memory(const Work& work) {
  errno = 0;
  try {
    return work();
  } catch (const std::runtime_error&) {
    // A damaged size can also make one huge allocation fail, while there is room enough.
    constexpr std::size_t kRoomEnough = 1 << 30;
    if (errno == ENOMEM) static_cast<void>(HostBlock(kRoomEnough));
    throw;
  }
}

}  // namespace frameloom
