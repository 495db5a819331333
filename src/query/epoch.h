#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/process.h"
#include "base/tracing.h"
#include "exec/scheduler.h"
#include "query/batch_planner.h"

namespace frameloom {

/// Three stages run side by side. A planner thread opens sources and plans batches. The caller's
/// thread, inside next(), allocates their tensors and submits them. Workers fill them.
class Epoch::Impl {
 public:
  Impl(std::shared_ptr<LoaderState> state, Pass pass);
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() { close(); }

  std::optional<Batch> next();
  void close();
  /// Whether this is a copy in a forked child, where its threads do not exist.
  bool inherited() const { return generation_ != fork_generation(); }

  std::vector<Skipped> skipped;
  Stats stats;

 private:
  struct InFlight {
    Tensor data;
    std::vector<std::int64_t> items;
    std::vector<Skipped> skipped;
    std::int64_t position = 0;
    Size frame_size;
    std::int64_t begun = tracing::now();
    std::string layout_fault;
    bool vacant = false;
    /// Null for a batch with no samples.
    std::shared_ptr<const Ticket> ticket;

    std::size_t tasks_left() const { return ticket ? ticket->tasks_left() : 0; }
  };

  void plan_ahead();
  /// How many batches like this one may be in the making at once.
  std::int64_t reach(const PlannedBatch& batch) const;
  void share_threads(PlannedBatch& batch, bool only_batch, std::int64_t batches_left) const;
  /// These need the lock.
  bool may_admit() const;
  bool front_is_ready() const {
    return !in_flight_.empty() && in_flight_.front().tasks_left() == 0;
  }
  void admit();
  std::optional<InFlight> wait_for_front();
  /// Makes up for the layouts that failed, and returns what the batch took.
  Stats settle(InFlight& done);
  std::optional<Batch> finish(InFlight done);
  void wake();

  const int generation_ = fork_generation();
  const std::shared_ptr<LoaderState> state_;
  const Pass pass_;
  const int threads_;
  /// The most memory for batches that only serve to reach the next chains.
  const std::size_t chained_bytes_;
  Cancel cancel_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<PlannedBatch> planned_;
  bool planning_done_ = false;
  /// Thrown once the batches before it have been returned.
  std::exception_ptr planning_failure_;

  // Only the caller's thread touches these.
  std::deque<InFlight> in_flight_;
  std::size_t bytes_in_flight_ = 0;
  bool delivered_any_ = false;
  std::size_t reported_ = 0;
  RequestRecorder recorder_;
  std::optional<Scheduler> scheduler_;
  std::jthread planner_;
};

}  // namespace frameloom
