#pragma once

#include <mutex>

#include "project/selection/picks.h"
#include "query/items.h"

namespace frameloom::selection {

/// The front half of a query over a project. It runs its plan once.
class ProjectSelector final : public Selector {
 public:
  /// Throws std::invalid_argument for a plan that makes no sense.
  explicit ProjectSelector(Plan plan) : given_(plan), resolved_(resolve(std::move(plan))) {}

  const Plan& plan() const { return given_; }
  std::shared_ptr<const Items> items(const Sampling& sampling) const override;
  std::optional<std::int64_t> count() const override;
  /// A row for each item, or for each of items(sampling).
  catalog::Rows describe(const std::optional<Sampling>& sampling) const;

 private:
  std::shared_ptr<const Context> context() const;
  std::shared_ptr<const Picks> picks(catalog::Detail detail) const;
  std::shared_ptr<const Picks> picks_for(const Sampling& sampling) const;
  template <class T>
  std::shared_ptr<const T> once(std::shared_ptr<const T>& kept,
                                const std::function<std::shared_ptr<const T>()>& make) const;

  const Plan given_;
  const Plan resolved_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Context> context_;
  mutable std::array<std::shared_ptr<const Picks>, 2> picks_;
  mutable std::array<std::shared_ptr<const Items>, 3> items_;
};

/// Ties picks to their sources.
std::shared_ptr<Items> to_items(const Context& context, const Picks& picks);

}  // namespace frameloom::selection
