#include "query/epoch.h"

#include <algorithm>
#include <utility>

#include "base/gpu.h"
#include "base/out_of_memory.h"
#include "exec/decoder_choice.h"
#include "query/batch_result.h"
#include "query/chains.h"

namespace frameloom {
namespace {

constexpr std::size_t kDefaultPrefetch = 2;
constexpr std::size_t kMostPrefetch = 128;
/// To reach the next GOPs of a video that is read in small batches.
constexpr std::size_t kMostChainedPrefetch = 4096;
constexpr std::size_t kExtraPrefetchBytes = 256 << 20;
/// A large GPU has many engines, each of which needs room for the results of a GOP.
constexpr std::int64_t kGpuBytesPerChainedByte = 32;
constexpr std::int64_t kFreeBytesPerChainedByte = 4;
/// A long task at the front must not leave the other threads idle behind it.
constexpr std::size_t kTasksPerThread = 4;
/// Busy NVDEC sessions can starve another on their engine, for as long as more work follows.
constexpr std::size_t kTasksPerThreadBeforeFirstBatch = 2;
constexpr std::size_t kPlannedAhead = 4;
constexpr int kPacketsPerChain = 64;

int threads_for(const Output& output, const Share& share) {
  return std::max(1, worker_count(output) / (output.threads > 0 ? 1 : share.workers));
}

std::size_t chained_bytes_for(const LoaderState& state, const Pass& pass) {
  if (!state.picker.tiles() || !pass.samples.empty()) return kExtraPrefetchBytes;
  const auto scope = gpu::scope_of(state.options.output.device);
  const auto [used, total] = scope ? gpu::memory() : gpu::Memory{};
  return std::max<std::size_t>(
      kExtraPrefetchBytes,
      std::min(total / kGpuBytesPerChainedByte, (total - used) / kFreeBytesPerChainedByte));
}

}  // namespace

Epoch::Impl::Impl(std::shared_ptr<LoaderState> state, Pass pass)
    : state_(std::move(state)),
      pass_(std::move(pass)),
      threads_(threads_for(state_->options.output, pass_.share)),
      chained_bytes_(chained_bytes_for(*state_, pass_)) {
  scheduler_.emplace(threads_, [this] { wake(); });
  planner_ = std::jthread([this] { plan_ahead(); });
}

void Epoch::Impl::wake() {
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
}

void Epoch::Impl::close() {
  cancel_.request();
  wake();
  planner_ = {};
  scheduler_.reset();
  in_flight_.clear();
  planned_.clear();
  if (pass_.samples.empty()) recorder_.record(*state_);
}

std::int64_t Epoch::Impl::reach(const PlannedBatch& batch) const {
  if (state_->options.prefetch > 0) return state_->options.prefetch;
  const std::size_t fitting = chained_bytes_ / std::max<std::size_t>(batch.spec.bytes(), 1);
  return static_cast<std::int64_t>(std::clamp(fitting, kDefaultPrefetch, kMostChainedPrefetch));
}

void Epoch::Impl::share_threads(PlannedBatch& batch, bool only_batch,
                                std::int64_t batches_left) const {
  std::int64_t packets = 0;
  for (const Task& task : batch.tasks) packets += task.run.packets();
  const std::int64_t ahead = std::min(reach(batch), batches_left + 1);
  // A chain has threads of its own if too few others are within reach.
  const std::int64_t per_chain =
      (threads_ * std::min(batch.chain_batches, ahead) + ahead / 2) / ahead;
  for (Task& task : batch.tasks) {
    const PictureFormat& format = task.run.index->format;
    if (only_batch) task.threads = threads_per_run(format, task.run.packets(), packets, threads_);
    if (task.stay_open && per_chain > 1) {
      task.threads =
          threads_per_run(format, kPacketsPerChain, kPacketsPerChain, static_cast<int>(per_chain));
    }
  }
}

void Epoch::Impl::plan_ahead() {
  prepare_to_throw();
  std::exception_ptr failure;
  try {
    BatchPlanner planner(*state_, pass_, cancel_);
    for (bool first = true; auto batch = planner.next(); first = false) {
      if (!pass_.samples.empty())
        chain_to_latest_take(*batch, std::ranges::is_sorted(pass_.samples));
      share_threads(*batch, first && planner.finished(), planner.batches_left());
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return planned_.size() < kPlannedAhead || cancel_.requested(); });
      if (cancel_.requested()) break;
      planned_.push_back(std::move(*batch));
      changed_.notify_all();
    }
  } catch (...) {
    failure = std::current_exception();
  }
  const std::lock_guard lock(mutex_);
  planning_failure_ = failure;
  planning_done_ = true;
  changed_.notify_all();
}

bool Epoch::Impl::may_admit() const {
  if (planned_.empty()) return false;
  const auto asked = static_cast<std::size_t>(state_->options.prefetch);
  if (in_flight_.size() < (asked > 0 ? asked : kDefaultPrefetch)) return true;
  const PlannedBatch& next = planned_.front();
  const std::size_t bytes = bytes_in_flight_ + next.spec.bytes();
  if (asked > 0 || bytes > chained_bytes_) return false;
  const auto [submitted, unfinished, unblocked] = scheduler_->load();
  // The rest of a chain occupies no more threads, but the next chain will if it is within reach.
  if (threads_ > 1 && next.chain_batches > 0 && 2 * reach(next) >= 3 * next.chain_batches &&
      unblocked <= static_cast<std::size_t>(threads_)) {
    return in_flight_.size() < kMostChainedPrefetch;
  }
  if (bytes > kExtraPrefetchBytes) return false;
  const bool remote =
      state_->items->sources->any_remote() || std::ranges::any_of(next.tasks, &Task::remote);
  if (!remote && !delivered_any_ && uses_engines(state_->options.output) &&
      submitted >= kTasksPerThreadBeforeFirstBatch * threads_)
    return false;
  const int fetchers = remote ? kFetchingThreads : 0;
  return in_flight_.size() < kMostPrefetch && unfinished < kTasksPerThread * threads_ + fetchers;
}

void Epoch::Impl::admit() {
  const Output& output = state_->options.output;
  for (std::unique_lock lock(mutex_); may_admit(); lock.lock()) {
    PlannedBatch batch = std::move(planned_.front());
    planned_.pop_front();
    changed_.notify_all();
    lock.unlock();
    InFlight& admitted =
        in_flight_.emplace_back(InFlight{.items = std::move(batch.items),
                                         .skipped = std::move(batch.skipped),
                                         .position = batch.position,
                                         .frame_size = batch.frame_size,
                                         .layout_fault = std::move(batch.layouts.fault),
                                         .vacant = batch.vacant});
    if (batch.requests.empty()) continue;
    auto [tensor, destination] = begin_result(*state_, batch);
    admitted.data = std::move(tensor);
    bytes_in_flight_ += admitted.data.bytes();
    admitted.ticket = scheduler_->submit(
        std::make_unique<Job>(std::move(batch.requests), std::move(destination), output.decoder),
        std::move(batch.tasks));
  }
}

std::optional<Epoch::Impl::InFlight> Epoch::Impl::wait_for_front() {
  for (Cancel caller(state_->options.output.interrupt);; caller.check()) {
    admit();
    std::unique_lock lock(mutex_);
    const auto exhausted = [&] { return in_flight_.empty() && planned_.empty() && planning_done_; };
    changed_.wait_for(lock, Cancel::kPollInterval,
                      [&] { return front_is_ready() || may_admit() || exhausted(); });
    if (exhausted()) {
      if (planning_failure_) std::rethrow_exception(planning_failure_);
      return std::nullopt;
    }
    if (!front_is_ready()) continue;
    lock.unlock();
    InFlight front = std::move(in_flight_.front());
    in_flight_.pop_front();
    delivered_any_ = true;
    if (front.ticket) bytes_in_flight_ -= front.data.bytes();
    admit();
    return front;
  }
}

Stats Epoch::Impl::settle(InFlight& done) {
  Job& job = done.ticket->job();
  // A replay gives the same pixels or none.
  if (state_->chooser && state_->fixed.empty()) {
    Cancel caller(state_->options.output.interrupt);
    for (const auto& [stand_in, cause] : job.redo_from_sources(state_->options.output, caller))
      done.layout_fault = state_->chooser->condemn(*stand_in, cause);
  }
  Stats spent = job.stats();
  spent.layout_fault = std::move(done.layout_fault);
  spent.layout_samples = std::ranges::count_if(
      job.requests(), [](const Request& request) { return request.stand_in != nullptr; });
  return spent;
}

std::optional<Batch> Epoch::Impl::finish(InFlight done) {
  skipped.insert(skipped.end(), done.skipped.begin(), done.skipped.end());
  if (!done.ticket) return std::nullopt;
  const Job& job = done.ticket->job();
  Stats spent = settle(done);
  Batch batch{.data = std::move(done.data), .stats = std::move(spent), .position = done.position};
  stats += batch.stats;
  const Items& items = *state_->items;
  std::vector<std::size_t> kept;
  for (std::size_t sample = 0; !done.vacant && sample < job.requests().size(); ++sample) {
    const Request& request = job.requests()[sample];
    if (const std::exception_ptr failure = job.failure(sample)) {
      skipped.push_back(state_->skip_or_throw(request.index->name(), failure));
      continue;
    }
    kept.push_back(sample);
    if (state_->chooser) recorder_.note(done.items[sample], request);
    batch.media.push_back(items.source_of(done.items[sample]).name);
    batch.items.push_back(done.items[sample]);
    if (!items.track_ids.empty()) batch.track_ids.push_back(items.track_ids[done.items[sample]]);
    for (const FrameNumber frame : request.frames) {
      batch.indices.push_back(frame.value);
      batch.times.push_back(request.index->seconds(frame));
    }
  }
  if (kept.empty() && !pass_.in_steps()) return std::nullopt;
  finish_result(*state_, job, kept, done.frame_size, batch);
  if (items.columns) batch.columns = items.columns(batch.items);
  BatchDetails details{state_->recipe,  {},         batch.items, pass_.epoch, batch.data,
                       done.frame_size, batch.stats};
  for (const std::size_t sample : kept) details.requests.push_back(job.requests()[sample]);
  batch.details = std::make_shared<const BatchDetails>(std::move(details));
  batch.skipped.assign(
      skipped.begin() + static_cast<std::ptrdiff_t>(std::exchange(reported_, skipped.size())),
      skipped.end());
  return batch;
}

std::optional<Batch> Epoch::Impl::next() {
  if (inherited())
    throw Error("this iterator was started before a fork; start a new one in this process");
  if (!scheduler_) return std::nullopt;
  try {
    const tracing::Span span(tracing::Kind::kWait);
    while (auto done = wait_for_front()) {
      const std::int64_t begun = done->begun;
      std::optional<Batch> batch = finish(std::move(*done));
      if (!batch) continue;
      tracing::mark(tracing::Kind::kBatchesInFlight, std::ssize(in_flight_));
      tracing::delivered(std::ssize(batch->indices), begun, batch->data.device);
      return batch;
    }
  } catch (...) {
    close();
    throw;
  }
  close();
  return std::nullopt;
}

Epoch::Epoch(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Epoch::Epoch(Epoch&&) noexcept = default;

Epoch::~Epoch() {
  // NOLINTNEXTLINE(bugprone-unused-return-value): threads that are not there cannot be joined.
  if (impl_ && impl_->inherited()) impl_.release();
}

std::optional<Batch> Epoch::next() { return impl_->next(); }
const std::vector<Skipped>& Epoch::skipped() const { return impl_->skipped; }
const Stats& Epoch::stats() const { return impl_->stats; }

void Epoch::close() {
  if (!impl_->inherited()) impl_->close();
}

}  // namespace frameloom
