// Marks for a Trace. While none is recording, each costs one load.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "frameloom/tensor.h"

namespace frameloom::tracing {

enum class Kind : std::uint8_t {
  // Spans, whose amount is bytes.
  kOpen,
  kFetch,  ///< Reading before a worker takes its turn.
  kRead,
  kDecode,
  kKernel,
  kCopy,
  kEncode,
  kAllocate,
  kWait,  ///< The caller, for a batch.
  // Instants.
  kLaunch,
  kTransfer,  ///< Bytes queued for a copy to, from or within a GPU.
  kDelivery,  ///< Frames. It starts when their batch was begun.
  // Levels.
  kWorkers,
  kQueuedTasks,
  kBatchesInFlight,
  kHostMemory,
  kGpuMemory,
};
inline constexpr int kSpanKinds = static_cast<int>(Kind::kLaunch);
const char* name_of(Kind kind);

struct Event {
  Kind kind;
  /// Of the outermost span around it, or its own.
  Kind root;
  int thread = 0;
  /// Nanoseconds of now().
  std::int64_t start = 0;
  std::int64_t end = 0;
  /// Without the spans inside it.
  std::int64_t own = 0;
  std::int64_t amount = 0;
  /// A place in Recording::sources, and one in that source's decode order; or -1.
  std::int32_t source = -1;
  std::int32_t packet = -1;
};

struct Recording {
  std::int64_t start = 0;
  std::int64_t end = 0;
  /// In the order in which they ended.
  std::deque<Event> events;
  std::vector<std::string> sources;
  /// The oldest events make room for new ones, which moves `start`.
  std::int64_t forgotten = 0;
};

std::int64_t now();
/// Throws std::invalid_argument if one has begun.
void begin_recording();
Recording end_recording();

inline std::atomic<bool> recording = false;
inline bool active() { return recording.load(std::memory_order_relaxed); }

/// Lasts for its scope. `source` must outlive it, and hold no credentials.
class Span {
 public:
  explicit Span(Kind kind, std::int64_t bytes = 0, const std::string* source = nullptr,
                std::int32_t packet = -1)
      : event_{.kind = kind, .root = kind, .amount = bytes, .packet = packet}, source_(source) {
    if (active()) begin();
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span() {
    if (event_.start != 0) end();
  }

 private:
  void begin();
  void end() noexcept;

  Event event_;
  const std::string* source_;
  Span* outer_ = nullptr;
};

void record(Kind kind, std::int64_t amount, std::int64_t since = 0);
/// An instant or a level.
inline void mark(Kind kind, std::int64_t amount = 1) {
  if (active()) record(kind, amount);
}
/// Also samples the memory in use, now and then.
void delivered(std::int64_t frames, std::int64_t begun, Device device);

}  // namespace frameloom::tracing
