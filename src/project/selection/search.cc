// An item's score is that of its best embedding.
#include <unordered_set>

#include "base/cancel.h"
#include "base/sorting.h"
#include "catalog/edits/remove.h"
#include "catalog/match/column_names.h"
#include "catalog/tables/view.h"
#include "catalog/vectors/ranking.h"
#include "project/selection/picks.h"

namespace frameloom::selection {

using namespace catalog;

namespace {

class Searcher {
 public:
  Searcher(const Context& context, std::int32_t dataset, std::string table)
      : context_(context),
        plan_(context.plan),
        dataset_(dataset),
        media_(context.media[dataset]),
        table_(std::move(table)),
        embeddings_(media_, "embeddings") {
    const auto& names = embeddings_.table_names();
    first_row_ = embeddings_.first_row(std::ranges::find(names, table_) - names.begin());
  }

  Picks run(const std::function<void(Picks&)>& filter) {
    // Frames and embeddings are too many to list first, so the hits themselves become the items.
    const bool lists =
        plan_.each != "frames" &&
        (plan_.each != "embeddings" ||
         (plan_.condition && has_name(collections_in(*plan_.condition, false), "embeddings")));
    if (lists) {
      add_matching(context_, dataset_, Detail::kFrames, listed_);
      filter(listed_);
      FrameSet::Builder frames;
      for (const Pick& pick : listed_.all) {
        for (const FrameRun run : frames_of(pick)) frames.add(pick.media, run);
      }
      allowed_ = frames.finish();
      order_by_start();
    } else if (plan_.condition) {
      allowed_ = match(media_, "frames", plan_.condition);
    }
    const Search& search = *plan_.search;
    Ranking ranking(media_, table_, search.vector, allowed_ ? &*allowed_ : nullptr,
                    search.options.approximate);
    const std::int64_t wanted =
        std::min(search.options.k, lists ? std::ssize(listed_.all) : embeddings_.size());
    // Many hits may be of one item.
    for (std::int64_t count = wanted;; count *= 4) {
      const std::vector<Hit> hits = count == 0 ? std::vector<Hit>() : ranking.best(count);
      Picks best = lists ? listed_items(hits) : hits_as_items(hits);
      if (!lists) filter(best);
      if (std::ssize(best.all) >= wanted || std::ssize(hits) < count) return best;
    }
  }

 private:
  struct Start {
    std::int64_t key;
    /// The latest end among the items up to this one.
    std::int64_t reach;
    std::int64_t pick;
  };

  static FrameRun span_of(const Pick& pick) {
    return pick.anchor >= 0 ? FrameRun{pick.anchor, pick.anchor} : pick.extent;
  }

  void order_by_start() {
    for (const Pick& pick : listed_.all)
      by_start_.push_back({frame_key(pick.media, span_of(pick).first),
                           frame_key(pick.media, span_of(pick).last), std::ssize(by_start_)});
    sort_stretches(by_start_, [](const Start& start) { return start.key; });
    for (std::size_t i = 1; i < by_start_.size(); ++i)
      by_start_[i].reach = std::max(by_start_[i].reach, by_start_[i - 1].reach);
  }

  std::vector<FrameRun> frames_of(const Pick& pick) const {
    if (pick.anchor >= 0) return {{pick.anchor, pick.anchor}};
    return {listed_.runs_of(pick).begin(), listed_.runs_of(pick).end()};
  }

  Picks hits_as_items(const std::vector<Hit>& hits) const {
    Picks picks;
    MediaFacts facts(media_);
    std::unordered_set<std::int64_t> seen;
    for (const auto& [row, place, score] : hits) {
      const auto matching = allowed_ ? allowed_->touching(place) : std::span(&place, 1);
      const std::int32_t first = overlap(matching.front().frames, place.frames).first;
      Pick pick{dataset_, place.subject, static_cast<std::int32_t>(first_row_ + row),
                -1,       place.frames,  place.frames.first};
      pick.score = score;
      if (plan_.each != "frames" && place.frames.size() > 1) {
        picks.add(pick, matching);
      } else if (plan_.each != "frames" || seen.insert(frame_key(pick.media, first)).second) {
        pick.key = pick.anchor = first;
        pick.extent = {0, facts.frames(pick.media) - 1};
        picks.all.push_back(pick);
      }
    }
    return picks;
  }

  Picks listed_items(const std::vector<Hit>& hits) const {
    Array captions;
    if (plan_.each == "captions" && StoredTable(media_.dataset(), table_).type(kCaptionColumn)) {
      Positions rows;
      for (const Hit& hit : hits) rows.push_back(first_row_ + hit.row);
      captions = cast(embeddings_.take(rows, {kCaptionColumn})[kCaptionColumn], arrow::int64());
    }
    Picks picks{.runs = listed_.runs};
    Flags taken(listed_.all.size());
    for (std::size_t i = 0; i < hits.size(); ++i) {
      const auto& [row, place, score] = hits[i];
      Cancel::check_current();
      const auto known = std::ssize(picks.all);
      for (auto entry = std::ranges::upper_bound(by_start_, place.last_key(), {}, &Start::key);
           entry != by_start_.begin() && (--entry)->reach >= place.first_key();) {
        const auto next = listed_.all.begin() + entry->pick;
        if (taken[entry->pick] != 0 || next->media != place.subject ||
            overlap(span_of(*next), place.frames).size() <= 0 ||
            (captions && values<std::int64_t>(captions)[i] != next->key) ||
            (plan_.each == "embeddings" && next->row != first_row_ + row)) {
          continue;
        }
        const auto touches = [&, hit = place.frames](FrameRun run) {
          return overlap(run, hit).size() > 0;
        };
        if (std::ranges::none_of(listed_.runs_of(*next), touches)) continue;
        taken[next - listed_.all.begin()] = 1;
        Pick& pick = picks.all.emplace_back(*next);
        pick.score = score;
        if (place.frames.size() == 1) pick.anchor = place.frames.first;
      }
      std::sort(picks.all.begin() + known, picks.all.end(),
                [](const Pick& a, const Pick& b) { return a.row < b.row; });
    }
    return picks;
  }

  const Context& context_;
  const Plan& plan_;
  const std::int32_t dataset_;
  const Media& media_;
  const std::string table_;
  const View embeddings_;
  std::int64_t first_row_ = 0;
  Picks listed_;
  std::vector<Start> by_start_;
  std::optional<FrameSet> allowed_;
};

}  // namespace

void add_best(const Context& context, std::int32_t dataset,
              const std::function<void(Picks&)>& filter, Picks& picks) {
  const std::string table = kEmbeddingsPrefix + context.plan.search->options.model;
  if (!context.plan.datasets[dataset].record.tables.contains(table)) return;
  const Picks best = Searcher(context, dataset, table).run(filter);
  for (Pick pick : best.all) {
    const auto runs = std::span(best.runs).subspan(pick.first_run, pick.run_count);
    pick.first_run = picks.runs.size();
    picks.runs.insert(picks.runs.end(), runs.begin(), runs.end());
    picks.all.push_back(pick);
  }
}

}  // namespace frameloom::selection
