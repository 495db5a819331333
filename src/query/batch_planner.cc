#include "query/batch_planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/process.h"
#include "base/tracing.h"
#include "exec/destination.h"
#include "query/batch_result.h"
#include "query/chains.h"
#include "transform/size_mismatch.h"

namespace frameloom {
namespace {

constexpr std::int64_t kLeastOpenedAhead = 16;
constexpr std::int64_t kMostOpenedAhead = 256;
/// The batches of a part. They grow to the larger size to keep samples that share their decoding.
constexpr std::size_t kPartBytes = 16 << 20;
constexpr std::size_t kMostPartBytes = 256 << 20;
constexpr std::size_t kPartSamples = 1024;
/// Fewer make too few chains for a GPU's engines, unless each GOP starts one.
constexpr std::int64_t kFramesThatOccupyEngines = 512;

}  // namespace

FixedSample PlannedBatch::fixed(std::size_t sample) const {
  FixedSample own{static_cast<std::size_t>(items[sample]), {}, requests[sample].draws};
  for (const FrameNumber frame : requests[sample].frames) own.frames.push_back(frame.value);
  if (requests[sample].stand_in) own.layout = requests[sample].stand_in->layout;
  return own;
}

BatchPlanner::BatchPlanner(LoaderState& state, const Pass& pass, Cancel& cancel, bool explains)
    : state_(state),
      epoch_(pass.epoch),
      cancel_(cancel),
      explains_(explains),
      counts_(state.counts(cancel)),
      order_(state, *counts_, pass),
      position_(order_.first()) {
  if (pass.from == 0 && pass.share.rank == 0 && pass.share.worker == 0 && pass.samples.empty())
    unreported_ = counts_->skipped;
}

BatchPlanner::Sample BatchPlanner::sample_numbered(std::int64_t number) const {
  if (!state_.fixed.empty()) return {state_.fixed[number].item, number};
  const auto [item, ordinal] = counts_->locate(number);
  return {item, ordinal};
}

Request BatchPlanner::request_for(Sample sample,
                                  const std::shared_ptr<const VideoIndex>& index) const {
  const auto [item, ordinal] = sample;
  const Transform& transform = state_.transform;
  Request request{index};
  if (state_.fixed.empty()) {
    const auto random = [&](std::uint64_t seed, Purpose purpose) {
      return Random({seed, epoch_, state_.items->all[sample.item].identity,
                     static_cast<std::uint64_t>(sample.ordinal), purpose});
    };
    request.draws = random(transform.seed.value_or(state_.options.seed), kTransform).next();
    const Playback play = playback(transform, request.draws);
    const FramePicker picker = state_.picker.at_speed(play.speed);
    const ItemSpan span(*index, *state_.items, item);
    request.frames = counts_->starts.empty() || counts_->starts[item].empty()
                         ? picker.frames(span, ordinal, random(state_.options.seed, kStart))
                         : picker.frames_from(span, counts_->starts[item][ordinal]);
    if (play.reversed) std::ranges::reverse(request.frames);
  } else {
    request.draws = state_.fixed[ordinal].draws;
    for (const std::int64_t number : state_.fixed[ordinal].frames)
      request.frames.push_back(index->frame(number));
  }
  if (const auto* crop = transform.find<TrackCrop>())
    request.subjects = state_.recipe->labels->subjects(item, *index, request.frames, *crop);
  return request;
}

void BatchPlanner::add(Taken taken, PlannedBatch& batch) const {
  Request& request = taken.request;
  const Size size = taken.size;
  if (batch.requests.empty()) batch.frame_size = size;
  const Request& first = batch.requests.empty() ? request : batch.requests.front();
  if (state_.options.format == BatchFormat::kYuv) {
    if (size != batch.frame_size || state_.sizes_vary) batch.frame_size = {};
  } else if (size != batch.frame_size) {
    throw ShapeError(request.index->name(),
                     size_mismatch("its frames", size, batch.frame_size, first.index->name()));
  }
  if (request.frames.size() != first.frames.size()) {
    throw ShapeError(request.index->name(),
                     fmt::format("its sample would have {} frames in a batch with {} from {}; ask "
                                 "for as many of each, or use batch=1",
                                 request.frames.size(), first.frames.size(), first.index->name()));
  }
  batch.requests.push_back(std::move(request));
  batch.items.push_back(static_cast<std::int64_t>(taken.item));
}

void BatchPlanner::open_ahead(std::int64_t count) {
  if (position_ + count <= opened_until_) return;
  const Sources& sources = *state_.items->sources;
  // Remote sources are opened many at a time, however small the batches; few at first, for the
  // sake of the first batch.
  if (sources.any_remote())
    count = std::max(count, std::clamp(2 * position_, kLeastOpenedAhead, kMostOpenedAhead));
  opened_until_ = std::min(position_ + count, order_.end());
  std::map<std::size_t, Opened> before = std::exchange(opened_, {});
  std::vector<std::size_t> to_open;
  for (std::int64_t position = position_; position < opened_until_; ++position) {
    const std::size_t source = state_.items->all[sample_numbered(order_[position]).item].source;
    opened_.insert(before.extract(source));
    const auto [entry, fresh] = opened_.try_emplace(source);
    if (!fresh) continue;
    entry->second.index = sources.cached_index(source);
    const bool may_go_unread = sources[source].remote && state_.chooser &&
                               state_.chooser->may_serve(source) && asked_.insert(source).second;
    if (!entry->second.index || may_go_unread) to_open.push_back(source);
  }
  parallel_for(to_open.size(), sources.opening_threads(), cancel_, [&](std::size_t i) {
    Opened& opened = opened_.at(to_open[i]);
    const tracing::Span span(tracing::Kind::kOpen, 0, &sources[to_open[i]].name);
    try {
      if (opened.index) return check_unchanged(*opened.index->source);
      opened.index = sources.index(to_open[i], cancel_);
    } catch (...) {
      if (cancel_.requested()) throw;
      opened.failure = std::current_exception();
    }
  });
  for (const std::size_t source : to_open) {
    if (opened_.at(source).failure) asked_.erase(source);
  }
}

std::optional<BatchPlanner::Taken> BatchPlanner::take(PlannedBatch& batch) {
  const Items& items = *state_.items;
  const Sample sample = sample_numbered(order_[position_++]);
  const std::size_t item = sample.item;
  const Opened& opened = opened_.at(items.all[item].source);
  try {
    if (counts_->failures.contains(item)) std::rethrow_exception(counts_->failures.at(item));
    if (opened.failure) std::rethrow_exception(opened.failure);
    Request request = request_for(sample, opened.index);
    const Size size = frame_size(request, opened.index->format, state_.transform);
    batch.layouts.assign(state_, *counts_, item, request,
                         state_.fixed.empty() ? nullptr : &state_.fixed[sample.ordinal], explains_);
    return Taken{std::move(request), size, item};
  } catch (...) {
    batch.skipped.push_back(
        state_.skip_or_throw(items.source_of(item).name, std::current_exception()));
    return std::nullopt;
  }
}

void BatchPlanner::take_samples(std::int64_t count, PlannedBatch& batch) {
  open_ahead(count);
  for (; count > 0; --count) {
    if (auto taken = take(batch)) add(std::move(*taken), batch);
  }
}

void BatchPlanner::fill_batch(PlannedBatch& batch) {
  const auto room = [&] { return state_.options.batch - std::ssize(batch.requests); };
  const auto left = [&] { return order_.end() - position_; };
  while (room() > 0 && left() >= (state_.options.drop_last ? room() : 1))
    take_samples(std::min(room(), left()), batch);
  if (state_.options.drop_last && room() > 0) batch.requests.clear(), batch.items.clear();
  batch.position = position_;
}

std::optional<BatchPlanner::Taken> BatchPlanner::any_sample() const {
  const Items& items = *state_.items;
  for (std::int64_t number = 0; number < counts_->total(); ++number) {
    const Sample sample = sample_numbered(number);
    try {
      const auto index = items.sources->index(items.all[sample.item].source, cancel_);
      const Request request = request_for(sample, index);
      return Taken{request, frame_size(request, index->format, state_.transform), sample.item};
    } catch (const std::exception&) {  // The rank that has this sample reports it.
      cancel_.check();
    }
  }
  return std::nullopt;
}

void BatchPlanner::fill_step(PassOrder::Step step, PlannedBatch& batch) {
  take_samples(step.end - position_, batch);
  batch.position = step.position;
  if (!batch.requests.empty()) return;
  if (!std::exchange(sought_example_, true)) example_ = any_sample();
  batch.vacant = example_.has_value();
  if (example_) add(*example_, batch);
}

void BatchPlanner::fill_by_size(PlannedBatch& batch) {
  std::size_t bytes = 0;
  FrameNumber latest;
  while (held_ || position_ < order_.end()) {
    if (!held_) open_ahead(1), held_ = take(batch);
    if (!held_) continue;
    const Request& next = held_->request;
    const auto [earliest, last] = std::ranges::minmax(next.frames);
    const bool same_source = bytes > 0 && next.index == batch.requests.back().index;
    // Only tiles come in the order of time, so that the next batch can take over the decoder.
    const bool overlaps = same_source && (earliest <= latest || !state_.picker.tiles());
    if (bytes > 0 && (held_->size != batch.frame_size ||
                      next.frames.size() != batch.requests.front().frames.size() ||
                      bytes >= (overlaps ? kMostPartBytes : kPartBytes) ||
                      (!overlaps && batch.requests.size() >= kPartSamples)))
      break;
    latest = same_source ? std::max(latest, last) : last;
    bytes += result_spec(state_, {&next, 1}, held_->size).bytes();
    add(*std::exchange(held_, {}), batch);
  }
  batch.position = position_ - (held_ ? 1 : 0);
}

std::optional<PlannedBatch> BatchPlanner::plan_batch() {
  PlannedBatch batch{.skipped = std::exchange(unreported_, {})};
  if (const auto& steps = order_.steps()) {
    while (batch.requests.empty() && step_ < steps->size()) fill_step((*steps)[step_++], batch);
  } else if (state_.part) {
    fill_by_size(batch);
  } else {
    fill_batch(batch);
  }
  if (batch.requests.empty())
    return batch.skipped.empty() ? std::nullopt : std::optional(std::move(batch));

  batch.spec = result_spec(state_, batch.requests, batch.frame_size);
  if (!batch.vacant) batch.tasks = make_tasks(plan_runs(batch.requests), state_.options.output);
  return batch;
}

std::optional<PlannedBatch> BatchPlanner::next() {
  if (failure_ahead_) std::rethrow_exception(failure_ahead_);
  std::optional<PlannedBatch> batch = ahead_ ? std::exchange(ahead_, {}) : plan_batch();
  if (!batch || !state_.picker.tiles() ||
      (state_.options.shuffle && state_.options.shuffle_window == 0))
    return batch;
  // A batch that ends inside a GOP must know whether the next one goes on from there.
  try {
    ahead_ = plan_batch();
  } catch (...) {
    if (cancel_.requested()) throw;
    failure_ahead_ = std::current_exception();
  }
  if (!ahead_ || ahead_->tasks.empty()) return batch;
  const std::int64_t frames =
      (order_.end() - order_.first()) * std::ssize(ahead_->requests.front().frames);
  const bool idle = uses_engines(state_.options.output) && frames < kFramesThatOccupyEngines;
  chain(*batch, *ahead_, idle ? Decoders::kIdle : Decoders::kBusy);
  return batch;
}

}  // namespace frameloom
