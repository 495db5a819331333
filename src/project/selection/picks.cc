#include "project/selection/picks.h"

#include <arrow/compute/api_vector.h>
#include <arrow/record_batch.h>

#include "base/hash.h"
#include "base/random.h"
#include "catalog/tables/view.h"

namespace frameloom::selection {

using namespace catalog;

namespace {

using Runs = std::span<const FrameSet::Run>;

void for_each_subject(const FrameSet& set, const auto& visit) {
  for (Runs rest = set.runs(); !rest.empty();) {
    std::size_t count = 1;
    while (count < rest.size() && rest[count].subject == rest.front().subject) ++count;
    visit(rest.front().subject, rest.first(count));
    rest = rest.subspan(count);
  }
}

void add_rows(const Media& media, const std::string& collection, const FrameSet& matched, Pick pick,
              Picks& picks) {
  const View view(media, collection);
  const std::vector<std::int32_t> subjects = matched.subjects();
  const char* last = view.collection().has("last_frame") ? "last_frame" : "frame";
  const char* key = view.collection().has("id") ? "id" : "frame";
  ColumnNames columns{"media_id", "frame"};
  add_names(columns, {last, key});
  const Rows rows = view.take(Positions(subjects.begin(), subjects.end()), columns);
  const Array keys = cast(rows[key], arrow::int64());
  const auto ids = rows.view<std::int32_t>("media_id");
  const auto firsts = rows.view<std::int32_t>("frame");
  const auto lasts = rows.view<std::int32_t>(last);
  MediaFacts facts(media);
  const auto before = std::ssize(picks.all);
  std::size_t i = 0;
  for_each_subject(matched, [&](std::int32_t row, Runs runs) {
    const bool is_a_moment = firsts[i] == lasts[i] && collection != "captions";
    pick.media = ids[i], pick.row = row, pick.key = values<std::int64_t>(keys)[i];
    pick.anchor = is_a_moment ? firsts[i] : -1;
    pick.extent =
        is_a_moment ? FrameRun{0, facts.frames(ids[i]) - 1} : FrameRun{firsts[i], lasts[i]};
    picks.add(pick, is_a_moment ? Runs() : runs);
    ++i;
  });
  const auto place = [](const Pick& one) {
    return frame_key(one.media, std::max(one.anchor, one.extent.first));
  };
  const std::span added(picks.all.begin() + before, picks.all.end());
  if (!std::ranges::is_sorted(added, {}, place)) std::ranges::stable_sort(added, {}, place);
}

void keep(Picks& picks, std::span<const std::uint64_t> positions) {
  std::vector<Pick> kept;
  kept.reserve(positions.size());
  for (const std::uint64_t position : positions) kept.push_back(picks.all[position]);
  picks.all = std::move(kept);
}

/// The rows that may be among the first `count`, judging by the first key alone.
Positions front_runners(const Array& key, bool descending, std::int64_t count) {
  const std::int64_t known = key->length() - key->null_count();
  if (count == 0 || count > known / 4) return {};
  const arrow::compute::PartitionNthOptions nth(descending ? known - count : count - 1);
  const auto pivot =
      values<std::uint64_t>(call("partition_nth_indices", {key}, &nth).make_array())[nth.pivot];
  const auto bar = must(key->GetScalar(static_cast<std::int64_t>(pivot)));
  const Positions rows =
      true_positions(*call(descending ? "greater_equal" : "less_equal", {key, bar}).make_array());
  return std::ssize(rows) < count ? Positions() : rows;  // NaN compares with nothing.
}

/// Only the first `wanted` need be right.
void order(const Context& context, const Order& by, std::int64_t wanted, Picks& picks) {
  NamedColumns columns;
  arrow::compute::SortOptions options;
  for (const Expression& column : by.columns) {
    columns.emplace_back(std::to_string(columns.size()), column);
    options.sort_keys.emplace_back(columns.back().first,
                                   by.descending ? arrow::compute::SortOrder::Descending
                                                 : arrow::compute::SortOrder::Ascending);
  }
  Rows keys = columns_of_items(context, picks, columns);
  if (const Positions rows = front_runners(keys["0"], by.descending, wanted); !rows.empty()) {
    keys = keys.take(rows);
    keep(picks, std::vector<std::uint64_t>(rows.begin(), rows.end()));
  }
  keep(picks, values<std::uint64_t>(call("sort_indices", {keys.batch()}, &options).make_array()));
}

/// `number` makes a split of a part independent of the one that gave the part.
void split(const Context& context, const Split& part, std::uint64_t number, Picks& picks) {
  const bool by_column = part.by != "media" && part.by != "item";
  const Array groups =
      by_column ? cast(columns_of_items(context, picks, {{"by", column("media", part.by)}})["by"],
                       arrow::utf8())
                : nullptr;
  std::vector<std::uint64_t> kept;
  for (std::int64_t i = 0; i < std::ssize(picks.all); ++i) {
    const Pick& pick = picks.all[i];
    const std::uint64_t group = by_column && groups->IsValid(i)
                                    ? hash64(bytes_of(text_at(*groups, i)))
                                : part.by == "item" ? context.identity(pick)
                                                    : context.identity({pick.dataset, pick.media});
    const double drawn = Random({part.seed, number, group}).uniform();
    if (drawn >= part.from && drawn < part.to) kept.push_back(i);
  }
  keep(picks, kept);
}

void apply_stages(const Context& context, std::size_t first, std::size_t end, Picks& picks) {
  const std::vector<Stage>& stages = context.plan.stages;
  for (std::size_t i = 0, splits = 0; i < end;
       splits += std::holds_alternative<Split>(stages[i++]) ? 1 : 0) {
    if (i < first) continue;
    const auto* next = i + 1 < end ? std::get_if<Limit>(&stages[i + 1]) : nullptr;
    if (const auto* by = std::get_if<Order>(&stages[i]))
      order(context, *by, next != nullptr ? next->count : std::ssize(picks.all), picks);
    if (const auto* part = std::get_if<Split>(&stages[i])) split(context, *part, splits, picks);
    if (const auto* limit = std::get_if<Limit>(&stages[i]))
      picks.all.resize(std::min(limit->count, std::ssize(picks.all)));
  }
}

}  // namespace

void Picks::add(Pick pick, Runs matching) {
  const bool all_match =
      matching.size() == 1 && overlap(matching[0].frames, pick.extent).size() == pick.extent.size();
  pick.first_run = runs.size();
  pick.run_count = all_match ? 0 : matching.size();
  for (const FrameSet::Run& run : matching.first(pick.run_count))
    runs.push_back(overlap(run.frames, pick.extent));
  all.push_back(pick);
}

Context::Context(Plan resolved) : plan(std::move(resolved)) {
  for (const Dataset& dataset : plan.datasets) {
    media.emplace_back(dataset);
    dataset_hashes.push_back(hash64(bytes_of(dataset.name)));
  }
}

std::uint64_t Context::identity(const Pick& pick) const {
  // The ids of objects need only be distinct within a frame.
  const std::int32_t frame = holds_objects(plan.each) || plan.each == "outputs" ? pick.anchor : -1;
  return Random({dataset_hashes[pick.dataset],
                 static_cast<std::uint64_t>(frame_key(pick.media, frame + 1)),
                 static_cast<std::uint64_t>(pick.key)})
      .next();
}

void add_matching(const Context& context, std::int32_t dataset, Detail detail, Picks& picks) {
  const Media& media = context.media[dataset];
  const std::string& each = context.plan.each;
  const FrameSet matched = match(media, each, context.plan.condition, detail);
  MediaFacts facts(media);
  const auto whole = [&](std::int32_t id) { return FrameRun{0, facts.frames(id) - 1}; };
  picks.all.reserve(picks.all.size() +
                    (each == "frames" ? matched.frame_count() : matched.subjects().size()));
  if (each == "media") {
    for_each_subject(matched, [&](std::int32_t id, Runs runs) {
      picks.add({dataset, id, 0, -1, whole(id)}, runs);
    });
  } else if (each == "frames") {
    for (const auto& [id, frames] : matched.runs()) {
      for (std::int32_t frame = frames.first; frame <= frames.last; ++frame)
        picks.all.push_back({dataset, id, 0, frame, whole(id), frame});
    }
  } else if (each == "tracks") {
    const auto tracks = Tracks::of(media.dataset());
    const auto ids = tracks->rows().view<std::int32_t>("media_id");
    const auto keys = tracks->rows().view<std::int64_t>("track_id");
    const auto firsts = tracks->rows().view<std::int32_t>("first_frame");
    const auto lasts = tracks->rows().view<std::int32_t>("last_frame");
    for_each_subject(matched, [&](std::int32_t row, Runs runs) {
      picks.add({dataset, ids[row], row, -1, {firsts[row], lasts[row]}, keys[row]},
                detail == Detail::kFrames ? runs : Runs());
    });
  } else {
    add_rows(media, each, matched, {dataset}, picks);
  }
}

Picks pick_items(const Context& context, Detail detail) {
  const Plan& plan = context.plan;
  const std::size_t early = plan.search ? plan.search->after_stages : 0;
  Picks picks;
  for (std::int32_t dataset = 0; dataset < std::ssize(plan.datasets); ++dataset) {
    if (plan.search) {
      add_best(
          context, dataset, [&](Picks& some) { apply_stages(context, 0, early, some); }, picks);
    } else {
      add_matching(context, dataset, detail, picks);
    }
  }
  if (plan.search) {
    std::ranges::stable_sort(picks.all, std::greater(), &Pick::score);
    picks.all.resize(std::min(plan.search->options.k, std::ssize(picks.all)));
  }
  apply_stages(context, early, plan.stages.size(), picks);
  return picks;
}

}  // namespace frameloom::selection
