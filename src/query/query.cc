#include "frameloom/query.h"

#include "base/require.h"
#include "exec/decoder_choice.h"
#include "media/image/image_index.h"
#include "query/epoch.h"
#include "query/explain.h"

namespace frameloom {

Query scan(const std::vector<ScanEntry>& entries, const ScanOptions& options) {
  require(options.sequence || !options.fps, "fps= needs sequence=True");
  Cancel cancel(options.interrupt);
  const Cancel::Scope scope(cancel);
  Lister lister;
  std::vector<Item> items;
  for (const ScanEntry& entry : entries) {
    const auto* location = std::get_if<std::string>(&entry);
    if (location == nullptr) {
      items.push_back({{.source = std::get<1>(entry)}});
    } else if (options.sequence) {
      for (auto& [folder, images] : lister.list_image_folders(*location))
        items.push_back({{folder}, std::move(images)});
    } else {
      for (Listed& file : lister.list(*location)) items.push_back({std::move(file)});
    }
  }
  return Query(std::make_shared<Items>(std::move(items), options.fps.value_or(kDefaultImageRate)));
}

Query scan(const std::vector<std::string>& locations, const ScanOptions& options) {
  return scan(std::vector<ScanEntry>(locations.begin(), locations.end()), options);
}

Query scan(const std::string& location, const ScanOptions& options) {
  return scan(std::vector<ScanEntry>{location}, options);
}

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

const std::vector<std::string>& Query::media() const { return items_->names(); }
std::vector<std::string> Query::locations() const { return items_->locations(); }

std::int64_t Query::count(const Interrupt& interrupt) const {
  Cancel cancel(interrupt);
  const auto counts = LoaderState(items_, sampling_, transform_, {}).counts(cancel);
  if (!counts->failures.empty()) std::rethrow_exception(counts->failures.begin()->second);
  return counts->total();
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
