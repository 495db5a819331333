#pragma once

#include "exec/destination.h"
#include "exec/task.h"

namespace frameloom {

struct ShardContext {
  const Destination& destination;
  std::span<const Request> requests;
  Lane& lane;
  Stats& stats;
  std::function<void(std::size_t sample, const std::exception_ptr&)> fail;
};

/// Reads the frames of shards into their places. `source` has the bytes of the task's first run.
/// A damaged file fails only its own samples.
void write_shards(const Task& task, const Source& source, const ShardContext& context);

}  // namespace frameloom
