#pragma once

#include <exception>
#include <map>
#include <optional>
#include <vector>

#include "exec/task.h"
#include "query/layout_use.h"
#include "query/pass_order.h"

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
  /// A step with no samples. Its one request is not decoded, and only gives the batch a shape.
  bool vacant = false;
  /// About how many batches its chains span; 0 if it is in none.
  std::int64_t chain_batches = 0;

  FixedSample fixed(std::size_t sample) const;
};

/// Plans the batches of one epoch, in order. It opens sources but decodes nothing. The batches
/// depend on the query, the seed and the pass alone.
class BatchPlanner {
 public:
  /// With `explains`, each batch has the layouts considered for its samples.
  BatchPlanner(LoaderState& state, const Pass& pass, Cancel& cancel, bool explains = false);

  /// Nothing after the last.
  std::optional<PlannedBatch> next();
  /// About how many more batches next() will give.
  std::int64_t batches_left() const {
    return (order_.end() - position_) / state_.options.batch + (ahead_ ? 1 : 0);
  }
  /// Whether next() has given the last batch.
  bool finished() const {
    return !ahead_ && !failure_ahead_ && !held_ && position_ == order_.end();
  }

 private:
  struct Sample {
    std::size_t item;
    std::int64_t ordinal;
  };
  struct Opened {
    std::shared_ptr<const VideoIndex> index;
    std::exception_ptr failure;
  };
  struct Taken {
    Request request;
    Size size;
    std::size_t item = 0;
  };
  Sample sample_numbered(std::int64_t number) const;
  /// Opens the sources of at least the next `count` samples.
  void open_ahead(std::int64_t count);
  /// The next sample, whose source is open; or nothing if it joins the batch's skipped ones.
  std::optional<Taken> take(PlannedBatch& batch);
  /// Adds the next `count` samples to the batch, or to its skipped ones.
  void take_samples(std::int64_t count, PlannedBatch& batch);
  Request request_for(Sample sample, const std::shared_ptr<const VideoIndex>& index) const;
  void add(Taken taken, PlannedBatch& batch) const;
  void fill_batch(PlannedBatch& batch);
  void fill_step(PassOrder::Step step, PlannedBatch& batch);
  void fill_by_size(PlannedBatch& batch);
  /// The first sample of the query that can be planned, if any can.
  std::optional<Taken> any_sample() const;
  std::optional<PlannedBatch> plan_batch();

  LoaderState& state_;
  const std::uint64_t epoch_;
  Cancel& cancel_;
  const bool explains_;
  const std::shared_ptr<const SampleCounts> counts_;
  const PassOrder order_;
  std::int64_t position_;
  std::size_t step_ = 0;
  /// The sample that ended the batch before, and begins the next.
  std::optional<Taken> held_;
  /// What gives vacant steps their shape.
  std::optional<Taken> example_;
  bool sought_example_ = false;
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
