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
  std::vector<std::optional<Skipped>> left_out(picker.needs_index_to_count() ? items->size() : 0);
  parallel_for(left_out.size(), usable_cores(), cancel, [&](std::size_t item) {
    try {
      own[item] = picker.count(*items->index(item, cancel), item);
    } catch (...) {
      if (cancel.requested()) throw;
      own[item] = 0;
      left_out[item] = skip_or_throw(items->paths()[item], std::current_exception());
    }
  });
  auto counted = std::make_shared<SampleCounts>();
  for (const std::int64_t count : own) counted->ends.push_back(counted->total() + count);
  for (const auto& skipped : left_out) {
    if (skipped) counted->skipped.push_back(*skipped);
  }
  const std::lock_guard lock(mutex_);
  return counts_ = counted;
}

}  // namespace frameloom
