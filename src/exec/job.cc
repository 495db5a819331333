#include "exec/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "exec/decoder_choice.h"
#include "exec/open_cursors.h"

namespace frameloom {

/// What one thread holds while it executes a task.
struct Job::Worker {
  Worker(const Job& job, Cancel& token) : cancel(token) {
    const Destination& destination = job.destination_;
    if (destination.device().kind == Device::kCuda) scope.emplace(destination.device().index);
    lane = Lane::lease(destination.device());
    destination.admit(*lane);
    delivery.stream = lane->sampler().stream();
    delivery.write = [this, &job](std::span<const Wanted> places, const Surface& surface) {
      for (const Wanted& place : places) {
        cancel.check();
        job.destination_.write(*lane, job.requests_[place.sample], place, surface);
      }
    };
  }

  /// Returns why it failed, or nothing.
  std::optional<std::string> attempt(std::unique_ptr<Cursor> cursor, const Task& task) {
    try {
      std::optional<NvdecTurn> turn;
      if (const auto device = cursor->mode().nvdec_device) turn.emplace(*device, cancel);
      cursor->decode(task.run, task.stay_open, delivery, cancel, stats);
      if (task.stay_open) open_cursors::put(std::move(cursor));
      cursor.reset();
      return std::nullopt;
    } catch (const std::exception& error) {
      if (cancel.requested()) throw;
      return error.what();
    }
  }

  Cancel& cancel;
  std::optional<gpu::Scope> scope;
  std::shared_ptr<Lane> lane;
  Delivery delivery;
  Stats stats;
};

Job::Job(std::vector<Request> requests, Destination destination, DecoderChoice decoder)
    : requests_(std::move(requests)),
      destination_(std::move(destination)),
      decoder_(decoder),
      failures_(requests_.size()) {}

bool Job::try_quickly(Worker& worker, const Task& task) {
  const Run& run = task.run;
  // Returns why a fresh decoder failed, after an open one did or if there was none.
  const auto failure_of = [&](const DecodeMode& mode) -> std::optional<std::string> {
    auto open = open_cursors::take(run, mode.nvdec_device);
    if (open && !worker.attempt(std::move(open), task)) return std::nullopt;
    return worker.attempt(std::make_unique<Cursor>(run.index, mode), task);
  };
  const DecoderVerdict verdict = choose_decoder(*run.index, destination_.device(), decoder_);
  worker.stats.fallback = verdict.fallback;
  if (verdict.nvdec) {
    const auto failure = failure_of({.nvdec_device = destination_.device().index});
    if (!failure) return true;
    worker.stats.fallback = "NVDEC gave up: " + *failure;
  }
  return !failure_of({.threads = task.threads});
}

void Job::decode_each_sample(Worker& worker, const Run& run) {
  std::map<std::int32_t, std::vector<Wanted>> by_sample;
  for (const Wanted& wanted : run.wanted) by_sample[wanted.sample].push_back(wanted);
  for (auto& [sample, wanted] : by_sample) {
    try {
      for (const Run& own : closures(run.index, std::move(wanted))) {
        try {
          Cursor(run.index, {.keep_all = true})
              .decode(own, false, worker.delivery, worker.cancel, worker.stats);
        } catch (const DecodeFailure& failure) {
          const FrameNumber frame = requests_[sample].frames[own.wanted.back().frame];
          throw MediaError(run.index->name(),
                           fmt::format("damaged video: cannot decode up to frame {} ({})",
                                       frame.value, failure.what()));
        }
      }
    } catch (...) {
      if (worker.cancel.requested()) throw;
      fail(sample);
    }
  }
}

void Job::execute(const Task& task, Cancel& cancel) {
  try {
    Worker worker(*this, cancel);
    if (!try_quickly(worker, task)) decode_each_sample(worker, task.run);
    const std::lock_guard lock(mutex_);
    stats_ += worker.stats;
  } catch (...) {
    if (cancel.requested()) throw;
    for (const Wanted& wanted : task.run.wanted) fail(wanted.sample);
  }
}

void Job::fail(std::size_t sample) {
  const std::lock_guard lock(mutex_);
  if (!failures_[sample]) failures_[sample] = std::current_exception();
}

std::exception_ptr Job::failure(std::size_t sample) const {
  const std::lock_guard lock(mutex_);
  return failures_[sample];
}

Stats Job::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

int threads_per_run(const PictureFormat& format, std::int64_t packets, std::int64_t all_packets,
                    int threads) {
  // Frame threads scale poorly past this, and cost more than they give on a few small pictures.
  constexpr std::int64_t kMostThreads = 8;
  constexpr std::int64_t kBytesWorthAThread = 2 << 20;
  const std::int64_t share = (packets * threads + all_packets / 2) / all_packets;
  const auto bytes = static_cast<std::int64_t>(format.bytes()) * packets;
  return static_cast<int>(std::max<std::int64_t>(
      1, std::min({share, kMostThreads, bytes / kBytesWorthAThread, packets / 2})));
}

}  // namespace frameloom
