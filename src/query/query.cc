#include "frameloom/query.h"

#include "base/hash.h"
#include "exec/decoder_choice.h"
#include "query/epoch.h"
#include "query/explain.h"
#include "query/manifest.h"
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

Epoch Loader::epoch(std::uint64_t number, std::int64_t from) const {
  return Epoch(std::make_unique<Epoch::Impl>(state_, number, from));
}

std::string Loader::signature() const {
  const LoaderOptions& options = state_->options;
  Random mixed({options.seed, options.shuffle ? 1U : 0U,
                static_cast<std::uint64_t>(options.shuffle_window), state_->items->signature()});
  const Sampling& sampling = state_->recipe->sampling;
  const auto* starts =
      sampling.start ? std::get_if<std::vector<double>>(&*sampling.start) : nullptr;
  return hash_text(
      dump(Json::array({mixed.next(), sampling_json(sampling), sampling.times, sampling.indices,
                        starts != nullptr ? Json(*starts) : Json()})));
}

std::int64_t Loader::size() const {
  Cancel cancel(state_->options.output.interrupt);
  return (state_->counts(cancel)->total() + state_->options.batch - 1) / state_->options.batch;
}

Explanation Loader::explain(std::uint64_t epoch) const { return explain_epoch(state_, epoch); }

}  // namespace frameloom
