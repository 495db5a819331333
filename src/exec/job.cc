#include "exec/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/out_of_memory.h"
#include "base/process.h"
#include "base/tracing.h"
#include "exec/decoder_choice.h"
#include "exec/open_cursors.h"
#include "exec/shard_task.h"
#include "exec/still_task.h"
#include "io/prefetched.h"
#include "plan/stand_in.h"

namespace frameloom {

namespace {

/// About how many slow cores decode as fast as all of a large GPU's engines.
constexpr std::int64_t kCoresPerGpu = 100;

/// The source, with the first bytes that the task will read already in memory if it is remote.
std::shared_ptr<const Source> fetch_ahead(const Task& task) {
  const auto& source = task.run.index->source;
  if (!task.remote() || task.continues) return source;
  const tracing::Span span(tracing::Kind::kFetch, 0, &source->name());
  return prefetched(source, first_reads(task.run, task.stay_open));
}

}  // namespace

/// What one thread holds while it executes a task.
struct Job::Worker {
  Worker(const Job& job, std::shared_ptr<const Source> bytes, Cancel& token)
      : cancel(token), source(std::move(bytes)), scope(gpu::scope_of(job.destination_.device())) {
    const Destination& destination = job.destination_;
    lane = Lane::lease(destination.device());
    destination.admit(*lane);
    delivery.stream = lane->sampler().stream();
    delivery.write = [this, &job](std::span<const Wanted> places, const Surface& surface) {
      const Request& request = job.requests_[places.front().sample];
      request.stand_in ? write_stand_in(job, places, surface)
                       : job.destination_.write(*lane, job.requests_, places, surface,
                                                request.index->orientation);
    };
  }

  /// Each place gets the mapping that it would have from its source, moved onto the layout.
  void write_stand_in(const Job& job, std::span<const Wanted> places, Surface surface) const {
    std::vector<Mapping> mappings;
    for (const Wanted& place : places) {
      const Request& request = job.requests_[place.sample];
      const auto& [strip, picture] = request.stand_in->pictures[place.frame];
      const PictureFormat& format = strip->index->format;
      if (surface.format.size != format.size) throw DecodeFailure("a picture has another size");
      surface.format.color = format.color;
      surface.format.smooth_chroma = format.smooth_chroma;
      const VideoIndex& index = *request.index;
      mappings.push_back(strip->adapt(
          job.destination_.mapping(request, place, index.format, index.orientation), picture));
    }
    job.destination_.write(*lane, job.requests_, places, surface, {}, mappings);
  }

  /// Decodes with an open cursor if there is one, and else or after its failure with a fresh one.
  void decode(const Task& task, const DecodeMode& mode) {
    const auto use = [&](std::unique_ptr<Cursor> cursor) {
      cursor->decode(task.run, task.stay_open, delivery, cancel, stats);
      if (task.stay_open) open_cursors::put(std::move(cursor), task.chain.get());
    };
    try {
      if (auto open = open_cursors::take(task, mode.nvdec_device)) return use(std::move(open));
    } catch (const DecodeFailure&) {
      // NVDEC may have reused the surface of a picture that the cursor was holding.
    }
    use(std::make_unique<Cursor>(task.run.index, source, mode));
  }

  Cancel& cancel;
  std::shared_ptr<const Source> source;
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

bool Job::try_nvdec(Worker& worker, const Task& task, std::int64_t packets_waiting) {
  const Device device = destination_.device();
  const DecoderVerdict verdict = choose_decoder(*task.run.index, device, decoder_);
  worker.stats.fallback = verdict.fallback;
  if (!verdict.hardware) return false;
  Turns& sessions = nvdec_turns(device.index);
  // A core takes only what it can finish before NVDEC runs out of other work.
  const bool may_use_core =
      decoder_ == DecoderChoice::kHybrid && packets_waiting >= task.run.packets() * kCoresPerGpu;
  const Turns::Turn turn = may_use_core ? sessions.try_take() : sessions.take(worker.cancel);
  if (!turn) return false;
  try {
    worker.decode(task, {.nvdec_device = device.index});
    return true;
  } catch (const DamagedPicture&) {
    decode_each_sample(worker, task.run,
                       {.nvdec_device = device.index, .offering = nvdec::Offering::kAtOnce});
    return true;
  } catch (const IoError&) {
    throw;
  } catch (const std::exception& error) {
    if (worker.cancel.requested()) throw;
    worker.stats.fallback = std::string("NVDEC gave up: ") + error.what();
    return false;
  }
}

void Job::use_software(Worker& worker, const Task& task) {
  try {
    worker.decode(task, {.threads = task.threads});
  } catch (const IoError&) {
    throw;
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
        blaming_memory([&] {
          Cursor(run.index, worker.source, mode)
              .decode(own, false, worker.delivery, worker.cancel, worker.stats);
        });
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

void Job::write_images(Worker& worker, const Task& task) {
  std::vector<StillRun> stills{{&task.run, worker.source}};
  for (const Run& run : task.companions) stills.push_back({&run, run.index->source});
  const auto on_failure = [&](std::size_t sample, const std::exception_ptr& cause) {
    fail(sample, cause);
  };
  write_stills(stills,
               {destination_, requests_, *worker.lane, decoder_ != DecoderChoice::kSoftware,
                worker.stats, on_failure},
               worker.cancel);
}

void Job::execute(const Task& task, std::int64_t packets_waiting, Turns& decoding, Cancel& cancel) {
  try {
    const Cancel::Scope scope(cancel);
    auto source = fetch_ahead(task);
    const Turns::Turn turn = decoding.take(cancel);
    const tracing::Span span(
        task.run.index->is_shard() ? tracing::Kind::kCopy : tracing::Kind::kDecode, 0,
        &task.run.index->name());
    Worker worker(*this, std::move(source), cancel);
    if (task.run.index->first_image) {
      write_images(worker, task);
    } else if (task.run.index->is_shard()) {
      write_shards(
          task, *worker.source,
          {destination_, requests_, *worker.lane, worker.stats, std::bind_front(&Job::fail, this)});
    } else if (!try_nvdec(worker, task, packets_waiting)) {
      use_software(worker, task);
    }
    const std::lock_guard lock(mutex_);
    stats_ += worker.stats;
  } catch (...) {
    if (cancel.requested()) throw;
    const auto fail_all = [&](const Run& run) {
      for (const Wanted& wanted : run.wanted) fail(wanted.sample, std::current_exception());
    };
    fail_all(task.run);
    std::ranges::for_each(task.companions, fail_all);
  }
}

std::vector<Job::LayoutFailure> Job::redo_from_sources(const Output& output, Cancel& cancel) {
  std::vector<LayoutFailure> found;
  if (std::ranges::none_of(failures_, [](const auto& failure) { return bool(failure); }))
    return found;
  std::vector<Request> again(requests_.size());
  for (std::size_t sample = 0; sample < requests_.size(); ++sample) {
    if (!failures_[sample] || !requests_[sample].stand_in) continue;
    try {
      std::rethrow_exception(failures_[sample]);
    } catch (const DeviceError&) {
      continue;
    } catch (const Error& error) {
      found.push_back({std::exchange(requests_[sample].stand_in, nullptr), error.what()});
    } catch (...) {  // The source would fail in the same way.
      continue;
    }
    failures_[sample] = nullptr;
    again[sample] = requests_[sample];
  }
  const std::vector<Task> tasks = make_tasks(plan_runs(again), output);
  if (tasks.empty()) return found;
  const int threads = worker_count(output);
  Turns decoding(threads);
  parallel_for(tasks.size(), threads, cancel,
               [&](std::size_t i) { execute(tasks[i], 0, decoding, cancel); });
  return found;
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

}  // namespace frameloom
