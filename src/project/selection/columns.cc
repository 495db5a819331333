// The values that come with items.
#include "base/process.h"
#include "catalog/expression/evaluate.h"
#include "catalog/match/column_names.h"
#include "catalog/tables/view.h"
#include "project/selection/picks.h"

namespace frameloom::selection {

using namespace catalog;

namespace {

/// Columns that an item has of itself: its dataset, its frame and that frame's time.
const std::string kItem = "item";

/// The items of one dataset.
class Lookup {
 public:
  Lookup(const Context& context, const Picks& picks, std::int32_t dataset)
      : each_(context.plan.each), media_(context.media[dataset]) {
    std::vector<std::int32_t> ids;
    std::vector<std::int32_t> frames;
    std::vector<float> scores;
    for (std::int64_t position = 0; const Pick& pick : picks.all) {
      if (pick.dataset == dataset) {
        positions.push_back(position);
        rows_.push_back(pick.row);
        ids.push_back(pick.media);
        frames.push_back(pick.anchor >= 0 ? pick.anchor : picks.runs_of(pick).front().first);
        if (context.plan.search) scores.push_back(pick.score);
      }
      ++position;
    }
    places_ = Rows(std::ssize(ids));
    places_.set("media_id", array_of(std::move(ids))).set("frame", array_of(std::move(frames)));
    scores_ = array_of(std::move(scores));
  }

  Rows values(const NamedColumns& columns) const {
    ColumnNames collections;
    for (const auto& [name, expression] : columns)
      add_names(collections, collections_in(expression));
    Rows found(places_.size());
    std::vector<Rows> parts(collections.size());
    parallel_for(parts.size(), [&](std::size_t i) {
      ColumnNames names;
      for (const auto& [name, expression] : columns)
        add_names(names, columns_of(expression, collections[i]));
      parts[i] = plain(read(collections[i], names));
    });
    for (std::size_t i = 0; i < parts.size(); ++i) {
      for (const auto& [name, array] : parts[i].columns())
        found.set(column(collections[i], name).text(), array);
    }
    Rows result(places_.size());
    for (const auto& [name, expression] : columns) {
      const auto flat =
          map_columns(expression, [](const Expression& one) { return column(kItem, one.text()); });
      result.set(name, evaluate(flat, found, kItem, media_));
    }
    return result;
  }

  /// Among all items.
  Positions positions;

 private:
  Rows read(const std::string& collection, const ColumnNames& names) const {
    const auto ids = places_.view<std::int32_t>("media_id");
    Rows rows(places_.size());
    if (collection == kSearch) return rows.set("score", scores_);
    if (collection == kItem)
      return rows.set("dataset", repeated(media_.dataset().name, rows.size()));
    if (collection == "frames")
      return FrameFacts(media_, names, MediaSet::of(ids)).look_up(places_);
    if (collection == "media") {
      for (const std::string& name : names) rows.set(name, media_.column(name, ids));
      return rows;
    }
    const View view(media_, each_);
    if (collection == each_) return view.take(rows_, names);
    Positions tracks =
        Tracks::of(media_.dataset())->find(view.take(rows_, {"media_id", "track_id"}));
    Positions present;
    for (std::int64_t& track : tracks) {
      if (track >= 0) present.push_back(std::exchange(track, std::ssize(present)));
    }
    return View(media_, "tracks").take(present, names).take(tracks);
  }

  const std::string& each_;
  const Media& media_;
  Positions rows_;
  Rows places_;
  Array scores_;
};

ColumnNames describing_columns(const std::string& each) {
  if (each == "media") return {"frames", "duration", "height", "width"};
  if (each == "frames") return {"frame", "time"};
  if (each == "tracks") return {"track_id", "label", "first_frame", "last_frame", "start", "end"};
  if (each == "captions") return {"id", "start", "end", "text"};
  if (each == "embeddings") return {"frame", "last_frame", "time"};
  ColumnNames names{"id", "frame", "time", "label", "track_id", "score"};
  if (each == "boxes") add_names(names, {"x1", "y1", "x2", "y2"});
  if (each == "outputs") add_names(names, {"kind", "model", "version"});
  return names;
}

}  // namespace

Rows columns_of_items(const Context& context, const Picks& picks, const NamedColumns& columns) {
  std::vector<Rows> parts;
  Positions back(picks.all.size());
  std::int64_t next = 0;
  for (std::int32_t dataset = 0; dataset < std::ssize(context.media); ++dataset) {
    const Lookup lookup(context, picks, dataset);
    if (lookup.positions.empty() && (dataset > 0 || !picks.all.empty())) continue;
    parts.push_back(lookup.values(columns));
    for (const std::int64_t position : lookup.positions) back[position] = next++;
  }
  if (parts.empty()) {
    for (Rows& none = parts.emplace_back(); const auto& [name, expression] : columns)
      none.set(name, nulls(arrow::null(), 0));
  }
  const Rows all = concatenate(std::move(parts));
  return std::ranges::is_sorted(back) ? all : all.take(back);
}

NamedColumns result_columns(const Plan& plan, bool described) {
  NamedColumns columns;
  const auto add = [&](const Expression& value) {
    const auto is = [&](const auto& known) { return known.second.text() == value.text(); };
    if (std::ranges::any_of(columns, is)) return;
    const bool is_column = value.kind() == Expression::Kind::kColumn;
    const bool taken =
        std::ranges::count(columns, value.name(), &NamedColumns::value_type::first) > 0 ||
        (plan.search && value.name() == "score" && value.collection() != kSearch);
    columns.emplace_back(is_column && !taken ? value.name() : value.text(), value);
  };
  if (described) {
    add(column(kItem, "dataset"));
    add(column("media", "media"));
    for (const std::string& name : describing_columns(plan.each)) add(column(plan.each, name));
    const bool shows_a_frame = plan.search && (plan.each == "media" || plan.each == "tracks");
    if (shows_a_frame) add(column("frames", "frame")), add(column("frames", "time"));
  }
  if (plan.search) add(column(kSearch, "score"));
  for (const Expression& value : plan.selected) add(value);
  return columns;
}

}  // namespace frameloom::selection
