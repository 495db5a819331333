// The calls of Query that need Arrow.
#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "base/require.h"
#include "catalog/tables/collections.h"
#include "project/selection/selector.h"
#include "query/loader_state.h"

namespace frameloom {

using namespace selection;

namespace {

Plan plan_of(const Selector& selector, const char* call) {
  const auto* own = dynamic_cast<const ProjectSelector*>(&selector);
  if (own == nullptr)
    throw std::invalid_argument(fmt::format("{}() is for queries over a project", call));
  return own->plan();
}

template <class Kind>
bool has_stage(const Plan& plan) {
  return std::ranges::any_of(
      plan.stages, [](const Stage& stage) { return std::holds_alternative<Kind>(stage); });
}

std::shared_ptr<const Selector> selector_for(Plan plan) {
  return std::make_shared<ProjectSelector>(std::move(plan));
}

}  // namespace

Query Query::with(std::shared_ptr<const Selector> selector) const {
  Query query = *this;
  query.selector_ = std::move(selector);
  return query;
}

Query Query::where(const Expression& condition) const {
  Plan plan = plan_of(*selector_, "where");
  require(!has_stage<Limit>(plan), "where() comes before limit()");
  plan.condition = plan.condition ? *plan.condition && condition : condition;
  return with(selector_for(std::move(plan)));
}

Query Query::search(std::vector<float> vector, const SearchOptions& options) const {
  Plan plan = plan_of(*selector_, "search");
  require(!plan.search, "the query already searches");
  require(!has_stage<Limit>(plan) && !has_stage<Order>(plan),
          "search() comes before order_by() and limit()");
  require(options.k >= 1, "k must be at least 1");
  require(std::ranges::all_of(vector, [](float value) { return std::isfinite(value); }) &&
              std::ranges::any_of(vector, [](float value) { return value != 0; }),
          "a vector to search for must be finite, and not all zero");
  plan.search = Search{std::move(vector), options, plan.stages.size()};
  return with(selector_for(std::move(plan)));
}

ModelRecord Query::model(const std::string& name) const {
  return find_model(plan_of(*selector_, "search").datasets, name);
}

Query Query::each(const std::string& collection) const {
  Plan plan = plan_of(*selector_, "each");
  plan.each = catalog::collection_named(collection).name;
  return with(selector_for(std::move(plan)));
}

Query Query::select(const std::vector<Expression>& columns) const {
  Plan plan = plan_of(*selector_, "select");
  plan.selected.insert(plan.selected.end(), columns.begin(), columns.end());
  return with(selector_for(std::move(plan)));
}

Query Query::order_by(const std::vector<Expression>& columns, bool descending) const {
  Plan plan = plan_of(*selector_, "order_by");
  require(!columns.empty(), "order_by() needs a column");
  plan.stages.emplace_back(Order{columns, descending});
  return with(selector_for(std::move(plan)));
}

Query Query::limit(std::int64_t count) const {
  Plan plan = plan_of(*selector_, "limit");
  require(count >= 0, "a limit cannot be negative");
  plan.stages.emplace_back(Limit{count});
  return with(selector_for(std::move(plan)));
}

std::vector<Query> Query::split(const std::vector<double>& shares, std::uint64_t seed,
                                const std::string& by) const {
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  require(shares.size() >= 2 && total > 0 && std::isfinite(total) && std::ranges::min(shares) >= 0,
          "split() needs two or more shares, none negative");
  std::vector<Query> parts;
  for (double before = 0; const double share : shares) {
    Plan plan = plan_of(*selector_, "split");
    plan.stages.emplace_back(Split{before / total, (before + share) / total, seed, by});
    parts.push_back(with(selector_for(std::move(plan))));
    before += share;
  }
  return parts;
}

Table Query::to_arrow(const Interrupt& interrupt) const {
  using namespace catalog;
  Cancel cancel(interrupt);
  const Cancel::Scope scope(cancel);
  const auto* project = dynamic_cast<const ProjectSelector*>(selector_.get());
  if (project != nullptr && !sampled_) return to_table({project->describe(std::nullopt)});
  Positions owners;
  Positions ordinals;
  const auto counted = counts(interrupt);
  for (std::int64_t position = 0; position < counted->total(); ++position) {
    const auto [item, ordinal] =
        counted->locate(counted->order.empty() ? position : counted->order[position]);
    owners.push_back(static_cast<std::int64_t>(item)), ordinals.push_back(ordinal);
  }
  Rows described =
      project != nullptr ? project->describe(sampling_) : Rows(std::ssize(media(interrupt)));
  if (project == nullptr) described.set("media", strings_of(media(interrupt)));
  Rows rows = described.take(owners);
  for (const char* name : {"item", "sample"}) {
    if (const Array own = rows.remove(name)) rows.set(std::string("selected.") + name, own);
  }
  return to_table(
      {rows.set("item", array_of(owners)).set("sample", array_of(std::move(ordinals)))});
}

}  // namespace frameloom
