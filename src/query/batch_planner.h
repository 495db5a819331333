#pragma once

#include <exception>
#include <map>
#include <optional>
#include <vector>

#include "exec/task.h"
#include "query/layout_use.h"
#include "query/loader_state.h"

namespace frameloom {

struct PlannedBatch {
  /// Empty only at the end of an epoch whose last samples were all skipped.
  std::vector<Request> requests;
  /// The item of each request.
  std::vector<std::int64_t> items;
  std::vector<Task> tasks;
  Size frame_size;
  TensorSpec spec;
  std::vector<Skipped> skipped;
  /// In the epoch's order, after its last sample.
  std::int64_t position = 0;
  BatchLayouts layouts;

  FixedSample fixed(std::size_t sample) const;
};

/// Plans the batches of one epoch, in order. It opens sources but decodes nothing. The batches
/// depend on the query, the seed and the epoch alone.
class BatchPlanner {
 public:
  /// With `explains`, each batch has the layouts considered for its samples.
  BatchPlanner(LoaderState& state, std::uint64_t epoch, std::int64_t from, Cancel& cancel,
               bool explains = false);

  /// Nothing after the last.
  std::optional<PlannedBatch> next();
  /// Whether next() has given the last batch.
  bool finished() const { return !ahead_ && !failure_ahead_ && position_ == counts_->total(); }

 private:
  struct Sample {
    std::size_t item;
    std::int64_t ordinal;
  };
  struct Opened {
    std::shared_ptr<const VideoIndex> index;
    std::exception_ptr failure;
  };
  Sample sample_at(std::int64_t position) const;
  /// Opens the sources of at least the next `count` samples.
  void open_ahead(std::int64_t count);
  /// Adds the next `count` samples to the batch, or to its skipped ones.
  void take_samples(std::int64_t count, PlannedBatch& batch);
  Request request_for(Sample sample, const std::shared_ptr<const VideoIndex>& index) const;
  void add(Request request, Size size, PlannedBatch& batch) const;
  std::optional<PlannedBatch> plan_batch();

  LoaderState& state_;
  const std::uint64_t epoch_;
  Cancel& cancel_;
  const bool explains_;
  const std::shared_ptr<const SampleCounts> counts_;
  /// Empty without a shuffle.
  std::vector<std::int64_t> order_;
  std::int64_t position_;
  /// By source, for the samples up to `opened_until_`.
  std::map<std::size_t, Opened> opened_;
  std::int64_t opened_until_ = 0;
  /// The remote sources with layouts that were found unchanged in this epoch.
  std::set<std::size_t> asked_;
  std::vector<Skipped> unreported_;
  std::optional<PlannedBatch> ahead_;
  std::exception_ptr failure_ahead_;
};

}  // namespace frameloom
