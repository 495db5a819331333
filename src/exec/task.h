#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "frameloom/output.h"
#include "plan/plan.h"

namespace frameloom {

/// Threads beyond the decoding ones, which only wait for remote bytes.
inline constexpr int kFetchingThreads = 32;

/// The tasks of successive batches that hand on one decoder. It closes that decoder when it ends.
struct Chain {
  explicit Chain(DecodePos first) : start(first) {}
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;
  ~Chain();

  const DecodePos start;
};

/// What one worker does at a time.
struct Task {
  Run run;
  /// More images, which a GPU decodes side by side with that of `run`; or more frames of shards.
  std::vector<Run> companions;
  /// For libavcodec's frame threads.
  int threads = 1;
  /// Leaves the decoder open for a run that is expected to continue this one.
  bool stay_open = false;
  /// Expects to find such a decoder, which has read the run's start already.
  bool continues = false;
  /// Open decoders pass only between tasks of one chain, or of none.
  std::shared_ptr<const Chain> chain;
  /// In a loader, the task of the batch before that leaves it.
  std::optional<std::size_t> after;

  bool remote() const { return run.index->source->remote(); }
};

/// Whether a GPU's decoders get what they can take.
bool uses_engines(const Output& output);

std::vector<Task> make_tasks(std::vector<Run> runs, const Output& output);

/// The share of `threads` for a run of `packets`, when `all_packets` have the machine to
/// themselves.
int threads_per_run(const PictureFormat& format, std::int64_t packets, std::int64_t all_packets,
                    int threads);

}  // namespace frameloom
