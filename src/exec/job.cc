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

  /// Decodes with an open cursor if there is one, and else or after its failure with a fresh one.
  void decode(const Task& task, const DecodeMode& mode) {
    const auto use = [&](std::unique_ptr<Cursor> cursor) {
      cursor->decode(task.run, task.stay_open, delivery, cancel, stats);
      if (task.stay_open) open_cursors::put(std::move(cursor));
    };
    try {
      if (auto open = open_cursors::take(task.run, mode.nvdec_device)) return use(std::move(open));
    } catch (const DecodeFailure&) {
      // NVDEC may have reused the surface of a picture that the cursor was holding.
    }
    use(std::make_unique<Cursor>(task.run.index, mode));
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

bool Job::try_nvdec(Worker& worker, const Task& task) {
  const Device device = destination_.device();
  const DecoderVerdict verdict = choose_decoder(*task.run.index, device, decoder_);
  worker.stats.fallback = verdict.fallback;
  if (!verdict.nvdec) return false;
  const NvdecTurn turn =
      take_nvdec_turn(device.index, decoder_ != DecoderChoice::kHybrid, worker.cancel);
  if (!turn) return false;
  try {
    worker.decode(task, {.nvdec_device = device.index});
    return true;
  } catch (const DamagedPicture&) {
    decode_each_sample(worker, task.run, {.nvdec_device = device.index});
    return true;
  } catch (const std::exception& error) {
    if (worker.cancel.requested()) throw;
    worker.stats.fallback = std::string("NVDEC gave up: ") + error.what();
    return false;
  }
}

void Job::use_software(Worker& worker, const Task& task) {
  try {
    worker.decode(task, {.threads = task.threads});
  } catch (const std::exception&) {
    if (worker.cancel.requested()) throw;
    decode_each_sample(worker, task.run, {.keep_all = true});
  }
}

void Job::decode_each_sample(Worker& worker, const Run& run, const DecodeMode& mode) {
  std::map<std::int32_t, std::vector<Wanted>> by_sample;
  for (const Wanted& wanted : run.wanted) by_sample[wanted.sample].push_back(wanted);
  for (auto& [sample, wanted] : by_sample) {
    FrameNumber last;
    try {
      for (const Run& own : closures(run.index, std::move(wanted))) {
        last = requests_[sample].frames[own.wanted.back().frame];
        Cursor(run.index, mode).decode(own, false, worker.delivery, worker.cancel, worker.stats);
      }
    } catch (const DecodeFailure& failure) {
      const auto cause =
          fmt::format("damaged video: cannot decode frame {} ({})", last.value, failure.what());
      fail(sample, std::make_exception_ptr(MediaError(run.index->name(), cause)));
    } catch (...) {
      if (worker.cancel.requested()) throw;
      fail(sample, std::current_exception());
    }
  }
}

void Job::execute(const Task& task, Cancel& cancel) {
  try {
    Worker worker(*this, cancel);
    if (!try_nvdec(worker, task)) use_software(worker, task);
    const std::lock_guard lock(mutex_);
    stats_ += worker.stats;
  } catch (...) {
    if (cancel.requested()) throw;
    for (const Wanted& wanted : task.run.wanted) fail(wanted.sample, std::current_exception());
  }
}

void Job::fail(std::size_t sample, const std::exception_ptr& cause) {
  const std::lock_guard lock(mutex_);
  if (!failures_[sample]) failures_[sample] = cause;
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
