#include "query/explain_layouts.h"

namespace frameloom {

using layout::Verdict;

void LayoutTally::add(const layout::Choice& choice) {
  double chosen = choice.source_cost, least = chosen;
  for (const layout::Offer& offer : choice.offers) {
    Count& count = counts_[{offer.layout->dataset, offer.layout->id}];
    count.layout = offer.layout;
    ++count.verdicts[offer.verdict];
    if (offer.verdict == Verdict::kChosen) chosen = offer.cost;
    if (offer.verdict == Verdict::kDamaged) count.fault = offer.fault;
    if (!offer.stand_in) continue;
    least = std::min(least, offer.cost);
    count.least_psnr = std::min(count.least_psnr, offer.stand_in->psnr);
  }
  chosen_ += chosen;
  from_sources_ += choice.source_cost;
  if_lossy_ += least;
}

void LayoutTally::report(int threads, bool off_grid, Explanation& plan) const {
  plan.seconds = chosen_ / threads;
  plan.seconds_from_sources = from_sources_ / threads;
  plan.seconds_if_lossy = if_lossy_ / threads;
  for (const auto& [key, count] : counts_) {
    const layout::NamedLayout& layout = *count.layout;
    Explanation::Layout& row = plan.layouts.emplace_back(Explanation::Layout{
        .id = layout.id,
        .dataset = layout.dataset,
        .summary = layout.fault.empty() ? describe(layout.recipe) : "unreadable"});
    if (!std::isinf(count.least_psnr)) row.least_psnr = count.least_psnr;
    for (const auto& [verdict, samples] : count.verdicts) {
      if (verdict == Verdict::kChosen) row.samples = samples;
      std::string reason(verdict == Verdict::kDamaged ? count.fault : to_string(verdict));
      if (verdict == Verdict::kLacksFrame && off_grid && layout.recipe.fps)
        reason += ", since clips start between its frames; see start='grid'";
      row.reasons.emplace_back(std::move(reason), samples);
    }
  }
}

}  // namespace frameloom
