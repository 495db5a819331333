#include "project/selection/selector.h"

#include <fmt/core.h>

#include <unordered_map>

#include "catalog/match/column_names.h"
#include "catalog/sources/stored_source.h"
#include "io/location.h"
#include "project/layouts/project_shelf.h"
#include "project/selection/labels.h"
#include "project/selection/plan_json.h"

namespace frameloom::selection {

using namespace catalog;

namespace {

/// A frame has no length for these to spread over, so they take the chosen frames of each source
/// together.
bool gathers_frames(const Plan& plan, const Sampling& s) {
  const bool spreads = s.every || s.budget || (!s.clip && (s.fps || s.frames));
  if (spreads && holds_objects(plan.each)) {
    throw std::invalid_argument(
        fmt::format("the items are {}, each of one frame, which sample() can only put in one clip; "
                    "each('tracks') or each('frames') gives items to spread over",
                    plan.each));
  }
  return spreads && (plan.each == "frames" || plan.each == "embeddings");
}

/// With `tight`, each reaches only from its first chosen frame to its last.
Picks gathered(const Picks& picks, bool tight) {
  std::unordered_map<std::int64_t, std::size_t> places;
  std::vector<std::pair<Pick, std::vector<FrameSet::Run>>> groups;
  for (const Pick& pick : picks.all) {
    if (pick.anchor < 0) {
      auto& [own, runs] = groups.emplace_back(pick, std::vector<FrameSet::Run>());
      for (const FrameRun run : picks.runs_of(pick)) runs.push_back({0, run});
      continue;
    }
    const auto [place, fresh] =
        places.try_emplace(frame_key(pick.dataset, pick.media), groups.size());
    if (fresh) groups.emplace_back(pick, std::vector<FrameSet::Run>()).first.anchor = -1;
    groups[place->second].second.push_back({0, {pick.anchor, pick.anchor}});
  }
  Picks together;
  for (auto& [pick, runs] : groups) {
    const FrameSet chosen(std::move(runs));
    if (tight) pick.extent = {chosen.runs().front().frames.first, chosen.runs().back().frames.last};
    together.add(pick, chosen.runs());
  }
  return together;
}

auto shelf_opener(const Plan& plan, const Picks& picks, const Items& items) {
  const auto sources = std::make_shared<std::vector<layouts::ShelvedSource>>();
  for (std::size_t item = 0; item < items.size(); ++item) {
    // Sources are numbered as they first come.
    if (items.all[item].source == std::ssize(*sources))
      sources->push_back(
          {static_cast<std::size_t>(picks.all[item].dataset), picks.all[item].media});
  }
  return [datasets = plan.datasets, sources] { return layouts::open_shelf(datasets, sources); };
}

bool shows_frames(const Plan& plan) {
  std::vector<Expression> shown = plan.selected;
  for (const Stage& stage : plan.stages) {
    if (const auto* order = std::get_if<Order>(&stage))
      std::ranges::copy(order->columns, std::back_inserter(shown));
  }
  return std::ranges::any_of(
      shown, [](const Expression& value) { return has_name(collections_in(value), "frames"); });
}

}  // namespace

std::shared_ptr<Items> to_items(const Context& context, const Picks& picks) {
  auto items = std::make_shared<Items>();
  std::vector<Sources::Entry> entries;
  std::vector<std::pair<std::shared_ptr<const SourceOpener>, std::int32_t>> places;
  struct Known {
    std::shared_ptr<const SourceOpener> opener;
    Array uris, kinds;
    std::vector<std::int32_t> sources;
  };
  std::vector<Known> datasets;
  datasets.reserve(context.media.size());
  for (const Media& media : context.media) {
    datasets.push_back({std::make_shared<SourceOpener>(media.dataset()), media.column("uri"),
                        media.column("kind"), std::vector(media.id_limit(), -1)});
  }
  items->all.reserve(picks.all.size());
  for (const Pick& pick : picks.all) {
    Known& known = datasets[pick.dataset];
    std::int32_t& source = known.sources[pick.media];
    if (source < 0) {
      source = static_cast<std::int32_t>(entries.size());
      const std::int64_t row = context.media[pick.dataset].row(pick.media);
      const std::string uri(text_at(*known.uris, row));
      entries.push_back({uri, uri, text_at(*known.kinds, row) == "image", is_url(uri)});
      places.emplace_back(known.opener, pick.media);
    }
    items->all.push_back({context.identity(pick), source, pick.extent, pick.anchor,
                          static_cast<std::uint32_t>(items->matches.size()), pick.run_count});
    for (std::int32_t before = 0;
         const FrameRun run : std::span(picks.runs).subspan(pick.first_run, pick.run_count))
      items->matches.push_back({run, std::exchange(before, before + run.size())});
  }
  items->sources =
      std::make_shared<Sources>(std::move(entries), [all = std::move(places)](std::size_t source) {
        return all[source].first->open(all[source].second);
      });
  return items;
}

template <class T>
std::shared_ptr<const T> ProjectSelector::once(
    std::shared_ptr<const T>& kept, const std::function<std::shared_ptr<const T>()>& make) const {
  if (const std::lock_guard lock(mutex_); kept) return kept;
  auto made = make();
  const std::lock_guard lock(mutex_);
  return kept ? kept : kept = std::move(made);
}

std::shared_ptr<const Context> ProjectSelector::context() const {
  return once<Context>(context_, [&] { return std::make_shared<Context>(resolved_); });
}

std::shared_ptr<const Picks> ProjectSelector::picks(Detail detail) const {
  if (resolved_.each != "tracks" || resolved_.search || shows_frames(resolved_))
    detail = Detail::kFrames;
  return once<Picks>(picks_[static_cast<int>(detail)],
                     [&] { return std::make_shared<Picks>(pick_items(*context(), detail)); });
}

std::shared_ptr<const Picks> ProjectSelector::picks_for(const Sampling& sampling) const {
  auto all = picks(Detail::kFrames);
  return gathers_frames(resolved_, sampling)
             ? std::make_shared<const Picks>(gathered(*all, !sampling.every))
             : all;
}

std::optional<std::int64_t> ProjectSelector::count() const {
  return std::ssize(picks(Detail::kSubjects)->all);
}

Rows ProjectSelector::describe(const std::optional<Sampling>& sampling) const {
  return columns_of_items(*context(), *(sampling ? picks_for(*sampling) : picks(Detail::kSubjects)),
                          result_columns(resolved_, true));
}

std::shared_ptr<const Items> ProjectSelector::items(const Sampling& sampling) const {
  return once<Items>(
      items_[!gathers_frames(resolved_, sampling) ? 0
             : sampling.every                     ? 1
                                                  : 2],
      [&] {
        const auto chosen = picks_for(sampling);
        auto made = to_items(*context(), *chosen);
        made->project = {{"location", resolved_.location}, {"revision", resolved_.revision}};
        made->query = plan_json(given_, resolved_.each);
        made->labels = [own = context(), chosen](const AnnotationOptions& options,
                                                 bool interpolates) {
          return labels_of(own, chosen, options, interpolates);
        };
        made->shelf = shelf_opener(resolved_, *chosen, *made);
        std::vector<Array> fingerprints;
        for (const Media& media : context()->media)
          fingerprints.push_back(media.column("fingerprint"));
        made->describe = [own = context(), chosen, fingerprints](std::size_t item,
                                                                 const VideoIndex&, Json& json) {
          const Pick& pick = chosen->all[item];
          json["dataset"] = own->plan.datasets[pick.dataset].name;
          json["media_id"] = pick.media;
          json["fingerprint"] =
              text_at(*fingerprints[pick.dataset], own->media[pick.dataset].row(pick.media));
        };
        made->has_objects = collection_named(resolved_.each).has("track_id");
        if (made->has_objects) {
          const Array ids = columns_of_items(*context(), *chosen,
                                             {{"id", column(resolved_.each, "track_id")}})["id"];
          for (std::int64_t i = 0; i < ids->length(); ++i)
            made->track_ids.push_back(ids->IsValid(i) ? values<std::int64_t>(ids)[i] : -1);
        }
        if (const NamedColumns columns = result_columns(resolved_, false); !columns.empty()) {
          made->columns = [all = columns_of_items(*context(), *chosen, columns)](
                              const Positions& some) { return to_table({all.take(some)}); };
        }
        return made;
      });
}

}  // namespace frameloom::selection
