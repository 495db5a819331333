#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "exec/job.h"

namespace frameloom {

/// A submitted job.
class Ticket {
 public:
  Ticket(std::unique_ptr<Job> job, std::vector<Task> tasks)
      : job_(std::move(job)),
        tasks_(std::move(tasks)),
        finished_(tasks_.size()),
        successors_(tasks_.size()),
        left_(tasks_.size()) {}

  Job& job() const { return *job_; }
  std::size_t tasks_left() const { return left_; }

 private:
  friend class Scheduler;
  struct Entry {
    std::shared_ptr<Ticket> ticket;
    std::size_t task;
  };
  /// By the order of submission.
  using Queue = std::map<std::uint64_t, Entry>;

  std::unique_ptr<Job> job_;
  std::vector<Task> tasks_;
  std::vector<bool> finished_;
  /// The task of the next job that waits for each of these. A worker queues it without allocating.
  std::vector<Queue::node_type> successors_;
  std::atomic<std::size_t> left_;
};

/// Executes the tasks of a series of jobs, oldest first, on threads that never wait for a job to
/// end before they start on the next. Submit from one thread.
class Scheduler {
 public:
  /// Workers call `on_task_done` after each task.
  Scheduler(int threads, std::function<void()> on_task_done);
  /// Abandons the unfinished work, and returns when no thread touches any tensor.
  ~Scheduler();

  std::shared_ptr<const Ticket> submit(std::unique_ptr<Job> job, std::vector<Task> tasks);

  struct Load {
    std::uint64_t submitted;
    std::size_t unfinished;
    /// Those of them that wait for no other.
    std::size_t unblocked;
  };
  Load load() const;

 private:
  void work();

  const std::size_t decoding_threads_;
  Turns decoding_;
  const std::function<void()> on_task_done_;
  Cancel cancel_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Ticket::Queue ready_;
  std::uint64_t submitted_ = 0;
  std::size_t queued_ = 0;
  std::size_t running_ = 0;
  std::int64_t packets_queued_ = 0;
  std::shared_ptr<Ticket> latest_;
  std::vector<std::jthread> threads_;
};

}  // namespace frameloom
