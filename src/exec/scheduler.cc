#include "exec/scheduler.h"

#include <algorithm>
#include "base/tracing.h"

namespace frameloom {

Scheduler::Scheduler(int threads, std::function<void()> on_task_done)
    : decoding_threads_(threads), decoding_(threads), on_task_done_(std::move(on_task_done)) {}

Scheduler::~Scheduler() {
  {
    const std::lock_guard lock(mutex_);
    cancel_.request();
  }
  changed_.notify_all();
  threads_.clear();
}

bool Scheduler::Entry::ready() const {
  const auto after = ticket->tasks_[task].after;
  return !after || previous->finished_[*after];
}

std::shared_ptr<const Ticket> Scheduler::submit(std::unique_ptr<Job> job, std::vector<Task> tasks) {
  auto ticket = std::make_shared<Ticket>(std::move(job), std::move(tasks));
  const std::lock_guard lock(mutex_);
  for (std::size_t task = 0; task < ticket->tasks_.size(); ++task)
    queue_.push_back({ticket, task, latest_});
  for (const Task& task : ticket->tasks_) packets_queued_ += task.run.packets();
  latest_ = ticket;
  tracing::mark(tracing::Kind::kWorkers, static_cast<std::int64_t>(decoding_threads_));
  tracing::mark(tracing::Kind::kQueuedTasks, std::ssize(queue_));
  const std::size_t most =
      decoding_threads_ +
      (std::ranges::any_of(ticket->tasks_, &Task::remote) ? kFetchingThreads : 0);
  while (threads_.size() < std::min(most, queue_.size() + running_)) {
    threads_.emplace_back([this] { work(); });
  }
  changed_.notify_all();
  return ticket;
}

void Scheduler::work() {
  std::unique_lock lock(mutex_);
  while (!cancel_.requested()) {
    const auto found = std::ranges::find_if(queue_, &Entry::ready);
    if (found == queue_.end()) {
      changed_.wait(lock);
      continue;
    }
    const std::shared_ptr<Ticket> ticket = found->ticket;
    const std::size_t task = found->task;
    queue_.erase(found);
    tracing::mark(tracing::Kind::kQueuedTasks, std::ssize(queue_));
    ++running_;
    const std::int64_t packets_waiting = packets_queued_ -= ticket->tasks_[task].run.packets();
    lock.unlock();
    try {
      ticket->job_->execute(ticket->tasks_[task], packets_waiting, decoding_, cancel_);
    } catch (...) {
      return;  // Only cancellation gets here.
    }
    lock.lock();
    --running_;
    ticket->finished_[task] = true;
    --ticket->left_;
    lock.unlock();
    on_task_done_();
    lock.lock();
  }
}

}  // namespace frameloom
