#pragma once

#include <exception>
#include <mutex>
#include <vector>

#include "base/turns.h"
#include "decode/cursor.h"
#include "exec/destination.h"
#include "exec/task.h"

namespace frameloom {

/// Fills one tensor. Any threads may execute its tasks side by side.
class Job {
 public:
  /// All requests have the same number of frames.
  Job(std::vector<Request> requests, Destination destination, DecoderChoice decoder);

  /// Tries the quickest way first and the plainest last, and records the samples that fail.
  /// Throws nothing but Cancelled and what the interrupt throws.
  /// It fetches remote bytes first, and only then waits for one of the `decoding` turns.
  /// `packets_waiting` is the work that is queued behind the task.
  void execute(const Task& task, std::int64_t packets_waiting, Turns& decoding, Cancel& cancel);

  struct LayoutFailure {
    std::shared_ptr<const StandIn> stand_in;
    std::string cause;
  };
  /// Once all tasks are done: makes the samples that their layouts failed from their sources,
  /// whole, so that each has one origin.
  std::vector<LayoutFailure> redo_from_sources(const Output& output, Cancel& cancel);

  const std::vector<Request>& requests() const { return requests_; }
  const Destination& destination() const { return destination_; }
  /// Why a sample could not be made, or null.
  std::exception_ptr failure(std::size_t sample) const;
  Stats stats() const;

 private:
  struct Worker;
  bool try_nvdec(Worker& worker, const Task& task, std::int64_t packets_waiting);
  void write_images(Worker& worker, const Task& task);
  void use_software(Worker& worker, const Task& task);
  /// So that a sample fails only for damage in its own closure, whatever it was batched with.
  void decode_each_sample(Worker& worker, const Run& run, const DecodeMode& mode);
  void fail(std::size_t sample, const std::exception_ptr& cause);

  std::vector<Request> requests_;
  const Destination destination_;
  const DecoderChoice decoder_;

  mutable std::mutex mutex_;
  std::vector<std::exception_ptr> failures_;
  Stats stats_;
};

}  // namespace frameloom
