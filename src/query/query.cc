#include "frameloom/query.h"

#include "exec/decoder_choice.h"
#include "query/loader_state.h"
#include "stem/layer_steps.h"

namespace frameloom {

Query Query::sample(Sampling sampling) const {
  [[maybe_unused]] const FramePicker checked(sampling, selector_->known_size());
  Query query = *this;
  query.sampling_ = std::move(sampling);
  query.sampled_ = true;
  return query;
}

Query Query::transform(const Transform& transform) const {
  Query query = *this;
  query.transform_ = transform_.then(transform);
  return query;
}

std::shared_ptr<const Items> Query::items(const Interrupt& interrupt) const {
  Cancel cancel(interrupt);
  const Cancel::Scope scope(cancel);
  return selector_->items(sampling_);
}

const std::vector<std::string>& Query::media(const Interrupt& interrupt) const {
  return items(interrupt)->names();
}

std::vector<std::string> Query::locations() const {
  const auto selected = items({});
  std::vector<std::string> locations;
  locations.reserve(selected->size());
  for (std::size_t item = 0; item < selected->size(); ++item)
    locations.push_back(selected->source_of(item).location);
  return locations;
}

std::shared_ptr<const SampleCounts> Query::counts(const Interrupt& interrupt) const {
  Cancel cancel(interrupt);
  auto counted = LoaderState(items(interrupt), sampling_, transform_, {}).counts(cancel);
  if (!counted->failures.empty()) std::rethrow_exception(counted->failures.begin()->second);
  return counted;
}

std::int64_t Query::count(const Interrupt& interrupt) const {
  Cancel cancel(interrupt);
  const Cancel::Scope scope(cancel);
  if (const auto rows = sampled_ ? std::nullopt : selector_->count()) return *rows;
  return counts(interrupt)->total();
}

Explanation Query::explain(const LoaderOptions& options) const {
  return to_tensor(options).explain();
}

Loader Query::to_tensor(const LoaderOptions& options) const {
  auto state = std::make_shared<LoaderState>(
      items(options.output.interrupt), sampling_,
      options.first_layer ? with_steps_of_layer(transform_, options.first_layer->transform)
                          : transform_,
      options);
  worker_count(options.output);  // A missing GPU shows here, and not at the first batch.
  return Loader(std::move(state));
}

}  // namespace frameloom
