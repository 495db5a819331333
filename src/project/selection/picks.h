// The items of a query over a project, before they are tied to sources that can be opened.
#pragma once

#include "catalog/match/match.h"
#include "project/selection/plan.h"

namespace frameloom::selection {

struct Pick {
  std::int32_t dataset = 0;
  std::int32_t media = 0;
  /// In the items' collection. Sources and frames do not use it.
  std::int32_t row = 0;
  /// As in Item.
  std::int32_t anchor = -1;
  FrameRun extent;
  /// What tells it from the others of its source in every revision: a frame, or an id.
  std::int64_t key = 0;
  /// Its part of Picks::runs: the frames that met the condition. With none, all of the extent did.
  std::uint32_t first_run = 0;
  std::uint32_t run_count = 0;
  float score = 0;
};

struct Picks {
  std::vector<Pick> all;
  std::vector<FrameRun> runs;

  /// Adds one whose matching frames are these.
  void add(Pick pick, std::span<const catalog::FrameSet::Run> matching);
  /// The frames that it would give as single samples.
  std::span<const FrameRun> runs_of(const Pick& pick) const {
    return pick.run_count == 0 ? std::span(&pick.extent, 1)
                               : std::span(runs).subspan(pick.first_run, pick.run_count);
  }
};

/// A resolved plan with its datasets opened. Thread-safe.
struct Context {
  explicit Context(Plan resolved);

  /// Equal for the same item in any query and revision.
  std::uint64_t identity(const Pick& pick) const;

  Plan plan;
  std::vector<catalog::Media> media;
  std::vector<std::uint64_t> dataset_hashes;
};

/// Runs the whole plan.
Picks pick_items(const Context& context, catalog::Detail detail);

/// Adds the items of one dataset that meet the condition, by source and then by frame or track.
void add_matching(const Context& context, std::int32_t dataset, catalog::Detail detail,
                  Picks& picks);
/// Adds the best items of one dataset for the search, among those that `filter` leaves.
void add_best(const Context& context, std::int32_t dataset,
              const std::function<void(Picks&)>& filter, Picks& picks);

/// Each expression's value for each item, under the name that it comes with.
using NamedColumns = std::vector<std::pair<std::string, Expression>>;
catalog::Rows columns_of_items(const Context& context, const Picks& picks,
                               const NamedColumns& columns);
/// What the query selects, with a search's score. With `described`, after what identifies an item.
NamedColumns result_columns(const Plan& plan, bool described);

}  // namespace frameloom::selection
