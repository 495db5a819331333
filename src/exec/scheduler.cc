#include "exec/scheduler.h"

#include <algorithm>
#include <utility>

#include "base/out_of_memory.h"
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

Scheduler::Load Scheduler::load() const {
  const std::lock_guard lock(mutex_);
  return {submitted_, queued_ + running_, ready_.size() + running_};
}

std::shared_ptr<const Ticket> Scheduler::submit(std::unique_ptr<Job> job, std::vector<Task> tasks) {
  auto ticket = std::make_shared<Ticket>(std::move(job), std::move(tasks));
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < ticket->tasks_.size(); ++i) {
    const Task& task = ticket->tasks_[i];
    const auto entry = ready_.emplace_hint(ready_.end(), submitted_++, Ticket::Entry{ticket, i});
    if (task.after && !latest_->finished_[*task.after])
      latest_->successors_[*task.after] = ready_.extract(entry);
    ++queued_;
    packets_queued_ += task.run.packets();
  }
  latest_ = ticket;
  tracing::mark(tracing::Kind::kWorkers, static_cast<std::int64_t>(decoding_threads_));
  tracing::mark(tracing::Kind::kQueuedTasks, static_cast<std::int64_t>(queued_));
  const std::size_t most =
      decoding_threads_ +
      (std::ranges::any_of(ticket->tasks_, &Task::remote) ? kFetchingThreads : 0);
  while (threads_.size() < std::min(most, queued_ + running_)) {
    threads_.emplace_back([this] { work(); });
  }
  if (!ready_.empty()) changed_.notify_all();
  return ticket;
}

void Scheduler::work() {
  prepare_to_throw();
  std::unique_lock lock(mutex_);
  while (!cancel_.requested()) {
    if (ready_.empty()) {
      changed_.wait(lock);
      continue;
    }
    const auto [ticket, task] = std::move(ready_.extract(ready_.begin()).mapped());
    tracing::mark(tracing::Kind::kQueuedTasks, static_cast<std::int64_t>(--queued_));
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
    ready_.insert(std::move(ticket->successors_[task]));
    --ticket->left_;
    lock.unlock();
    on_task_done_();
    lock.lock();
  }
}

}  // namespace frameloom
