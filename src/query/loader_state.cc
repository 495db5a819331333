#include "query/loader_state.h"

#include "base/process.h"
#include "base/require.h"
#include "exec/destination.h"

namespace frameloom {

LoaderState::LoaderState(std::shared_ptr<const Items> scanned, const Sampling& sampling,
                         Transform steps, LoaderOptions chosen)
    : items(std::move(scanned)),
      picker(sampling, items->size()),
      transform(std::move(steps)),
      options(std::move(chosen)) {
  require(options.batch >= 1, "batch must be at least 1");
  require(options.prefetch >= 0, "prefetch cannot be negative");
  pixel_type(transform, options.output);
}

Skipped LoaderState::skip_or_throw(const std::string& media,
                                   const std::exception_ptr& failure) const {
  const auto report = [&](const std::exception& error) {
    if (options.on_error == OnError::kRaise) std::rethrow_exception(failure);
    return Skipped{media, error.what()};
  };
  try {
    std::rethrow_exception(failure);
  } catch (const ShortItem& error) {
    return {media, error.what()};
  } catch (const IoError& error) {
    return report(error);
  } catch (const MediaError& error) {
    return report(error);
  } catch (const std::logic_error& error) {  // A frame or a crop that this item does not have.
    return report(error);
  }
}

std::shared_ptr<const SampleCounts> LoaderState::counts(Cancel& cancel) {
  if (const std::lock_guard lock(mutex_); counts_) return counts_;
  std::vector<std::int64_t> own(items->size(), 1);
  std::vector<std::exception_ptr> failures(picker.needs_index_to_count() ? items->size() : 0);
  auto counted = std::make_shared<SampleCounts>();
  if (picker.tiles() && !items->matches.empty()) counted->starts.resize(items->size());
  const Sources& sources = *items->sources;
  parallel_for(failures.size(), sources.opening_threads(), cancel, [&](std::size_t item) {
    if (const auto known = picker.count_unopened(*items, item)) {
      own[item] = *known;
      return;
    }
    try {
      const auto index = sources.index(items->all[item].source, cancel);
      const ItemSpan span(*index, *items, item);
      own[item] = picker.tiles() && !span.matches.empty()
                      ? std::ssize(counted->starts[item] = picker.matching_starts(span))
                      : picker.count(span);
    } catch (...) {
      if (cancel.requested()) throw;
      failures[item] = std::current_exception();
    }
  });
  for (std::size_t item = 0; item < own.size(); ++item) {
    if (item < failures.size() && failures[item]) {
      try {
        counted->skipped.push_back(skip_or_throw(items->source_of(item).name, failures[item]));
        own[item] = 0;
      } catch (...) {
        counted->failures.emplace(item, failures[item]);
      }
    }
    counted->ends.push_back(counted->total() + own[item]);
  }
  const std::lock_guard lock(mutex_);
  return counts_ = counted;
}

}  // namespace frameloom
