// The shapes of a project's recent requests, from which advice is made. They are kept in this
// machine's cache and never in the project, and hold no locations or conditions.
#pragma once

#include "layout/shelf.h"

namespace frameloom::layout {

/// One sample, with all that its cost depends on.
struct Example {
  Origin origin;
  std::vector<FrameNumber> frames;
  std::uint64_t draws = 0;
  std::vector<Box> subjects;
  Sharing sharing;
};

struct RequestShape {
  static constexpr std::size_t kMostExamples = 24;
  static constexpr std::size_t kMostFramesInExamples = 2048;

  /// Equal for passes over the same query.
  std::string key;
  std::int64_t samples = 0;
  /// The rate whose multiples its frames may lie at.
  std::optional<double> fps;
  Transform transform;
  /// Without its allocator and interrupt.
  Output output;
  /// Drawn evenly from its samples.
  std::vector<Example> examples;
};

/// False if FRAMELOOM_RECORD_REQUESTS is 0.
bool records_requests();
/// Adds to the shape with the same key, or else takes the place of the oldest. A record that cannot
/// be written is no failure, and of two processes that write at once one may go unheard.
void record_request(const std::string& project, const RequestShape& shape);
std::vector<RequestShape> recorded_requests(const std::string& project);
void forget_requests(const std::string& project);

}  // namespace frameloom::layout
