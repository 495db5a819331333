#pragma once

#include <exception>
#include <functional>
#include <span>

#include "base/cancel.h"
#include "exec/destination.h"

namespace frameloom {

/// The one image of a run, and where to read it.
struct StillRun {
  const Run* run = nullptr;
  std::shared_ptr<const Source> source;
};

struct StillContext {
  const Destination& destination;
  std::span<const Request> requests;
  Lane& lane;
  /// Whether a GPU's JPEG engines may be used.
  bool hardware;
  Stats& stats;
  std::function<void(std::size_t sample, const std::exception_ptr&)> fail;
};

/// Decodes images into their places: together on the JPEG engines where those take them, and
/// otherwise one by one, each as far as its crops need. A bad image fails only its own samples.
void write_stills(std::span<const StillRun> stills, const StillContext& context, Cancel& cancel);

}  // namespace frameloom
