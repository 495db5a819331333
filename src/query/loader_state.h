#pragma once

#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/host_memory.h"
#include "frameloom/loader.h"
#include "query/frame_picker.h"
#include "query/items.h"

namespace frameloom {

/// How many samples each item gives.
struct SampleCounts {
  /// The samples of the items up to and including each.
  std::vector<std::int64_t> ends;
  std::vector<Skipped> skipped;
  /// By item. Each counts as one sample, and is thrown when an epoch reaches it.
  std::map<std::size_t, std::exception_ptr> failures;
  /// By item, where only some of its tiles match: when each of those starts.
  std::vector<std::vector<double>> starts;

  std::int64_t total() const { return ends.empty() ? 0 : ends.back(); }
};

/// What the epochs of one loader share.
struct LoaderState {
  LoaderState(std::shared_ptr<const Items> scanned, const Sampling& sampling, Transform steps,
              LoaderOptions chosen);

  /// Opens every item the first time, if the sampling needs that.
  std::shared_ptr<const SampleCounts> counts(Cancel& cancel);
  /// The report for a sample that is left out because of `failure`, which is rethrown if the
  /// options do not allow that.
  Skipped skip_or_throw(const std::string& media, const std::exception_ptr& failure) const;

  const std::shared_ptr<const Items> items;
  const FramePicker picker;
  const Transform transform;
  const LoaderOptions options;
  const BlockRecycler host_memory{};

 private:
  std::mutex mutex_;
  std::shared_ptr<const SampleCounts> counts_;
};

}  // namespace frameloom
