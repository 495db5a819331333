#include "frameloom/query.h"

#include "base/require.h"
#include "exec/decoder_choice.h"
#include "io/listing.h"
#include "query/epoch.h"
#include "query/explain.h"

namespace frameloom {

Query scan(const std::vector<std::string>& entries) {
  std::vector<std::string> paths;
  for (const std::string& entry : entries) {
    for (std::string& path : list_files(entry)) paths.push_back(std::move(path));
  }
  return Query(std::make_shared<Items>(std::move(paths)));
}

Query scan(const std::string& entry) { return scan(std::vector{entry}); }

Query Query::sample(Sampling sampling) const {
  [[maybe_unused]] const FramePicker checked(sampling, items_->size());
  Query query = *this;
  query.sampling_ = std::move(sampling);
  return query;
}

Query Query::transform(Transform transform) const {
  transform.validate();
  require(!transform_.normalize || !transform.normalize, "the query already normalizes");
  Query query = *this;
  Transform& all = query.transform_;
  all.steps.insert(all.steps.end(), transform.steps.begin(), transform.steps.end());
  if (transform.interpolation != Interpolation::kBilinear)
    all.interpolation = transform.interpolation;
  if (transform.normalize) all.normalize = transform.normalize;
  if (transform.seed) all.seed = transform.seed;
  if (transform.matrix != Matrix::kUnspecified) all.matrix = transform.matrix;
  if (transform.range != Range::kUnspecified) all.range = transform.range;
  all.keep_hdr |= transform.keep_hdr;
  return query;
}

const std::vector<std::string>& Query::media() const { return items_->paths(); }

std::int64_t Query::count(const Interrupt& interrupt) const {
  Cancel cancel(interrupt);
  return LoaderState(items_, sampling_, transform_, {}).counts(cancel)->total();
}

Explanation Query::explain(const LoaderOptions& options) const {
  return to_tensor(options).explain();
}

Loader Query::to_tensor(const LoaderOptions& options) const {
  auto state = std::make_shared<LoaderState>(items_, sampling_, transform_, options);
  worker_count(options.output);  // A missing GPU shows here, and not at the first batch.
  return Loader(std::move(state));
}

Epoch Loader::epoch(std::uint64_t number) const {
  return Epoch(std::make_unique<Epoch::Impl>(state_, number));
}

std::int64_t Loader::size() const {
  Cancel cancel(state_->options.output.interrupt);
  return (state_->counts(cancel)->total() + state_->options.batch - 1) / state_->options.batch;
}

Explanation Loader::explain(std::uint64_t epoch) const { return explain_epoch(*state_, epoch); }

}  // namespace frameloom
