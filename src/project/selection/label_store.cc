#include "project/selection/label_store.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "base/sorting.h"
#include "catalog/tables/collections.h"

namespace frameloom::selection {

using namespace catalog;

namespace {

std::int64_t start_of(const LabelStore::Track* track) { return track->front()->frames.first; }

}  // namespace

std::span<const LabelStore::Row> LabelStore::OfSource::in_frame(std::int32_t frame) const {
  const auto first = [](const Row& row) { return row.frames.first; };
  return {std::ranges::lower_bound(rows, frame, {}, first),
          std::ranges::upper_bound(rows, frame, {}, first)};
}

std::vector<const LabelStore::Track*> LabelStore::OfSource::tracks_across(std::int32_t first,
                                                                          std::int32_t last) const {
  std::vector<const Track*> found;
  for (const auto& [bits, some] : by_length) {
    for (auto next =
             std::ranges::upper_bound(some, first - (std::int64_t{1} << bits), {}, start_of);
         next != some.end() && start_of(*next) < last; ++next) {
      if ((*next)->back()->frames.first > first) found.push_back(*next);
    }
  }
  std::ranges::sort(found, {}, [](const Track* track) { return track->front()->track; });
  return found;
}

LabelStore::LabelStore(const Dataset& dataset, const std::string& collection)
    : collection_(collection), table_(dataset, collection) {
  for (Part& part : table_.parts()) {
    const auto [first, last] = part.opened->bounds(part.group, "media_id").value();
    groups_.push_back(
        {std::move(part), std::get<std::int64_t>(first), std::get<std::int64_t>(last)});
  }
}

const Array& LabelStore::column(Group& group, const std::string& name) const {
  Array& kept = group.columns[name];
  if (!kept) kept = table_.read(group.part, {name}, name != "rle")[name];
  return kept;
}

LabelStore::Group& LabelStore::group_of(std::int64_t position) const {
  return *(std::ranges::upper_bound(groups_, position, {},
                                    [](const Group& group) { return group.part.first_row; }) -
           1);
}

void LabelStore::add_rows(Group& group, std::int32_t media, std::vector<Row>& rows) const {
  const auto owners = values<std::int32_t>(column(group, "media_id"));
  const auto owner = [&](std::int32_t row) { return owners[row]; };
  if (group.order.empty()) {
    group.order.resize(owners.size());
    std::iota(group.order.begin(), group.order.end(), 0);
    sort_stretches(group.order, owner);
  }
  const std::span own(std::ranges::lower_bound(group.order, media, {}, owner),
                      std::ranges::upper_bound(group.order, media, {}, owner));
  if (own.empty()) return;
  const Collection& collection = collection_named(collection_);
  const auto firsts = values<std::int32_t>(column(group, "frame"));
  const auto lasts =
      collection.has("last_frame") ? values<std::int32_t>(column(group, "last_frame")) : firsts;
  const auto ids = values<std::int64_t>(column(group, "id"));
  const Array tracks = collection.has("track_id") ? column(group, "track_id") : nullptr;
  std::vector<Array> sides;
  for (const char* name : {"x1", "y1", "x2", "y2"})
    sides.push_back(collection.has(name) ? column(group, name) : nullptr);
  for (const std::int32_t row : own) {
    const auto side = [&](int i) {
      return sides[i] && sides[i]->IsValid(row) ? values<double>(sides[i])[row] : NAN;
    };
    rows.push_back({{firsts[row], lasts[row]},
                    group.part.first_row + row,
                    ids[row],
                    tracks && tracks->IsValid(row)
                        ? std::optional(values<std::int64_t>(tracks)[row])
                        : std::nullopt,
                    {side(0), side(1), side(2), side(3)}});
  }
}

std::shared_ptr<const LabelStore::OfSource> LabelStore::of(std::int32_t media) const {
  if (auto known = sources_.find(media)) return known;
  const auto own = std::make_shared<OfSource>();
  for (const std::lock_guard lock(mutex_); Group & group : groups_) {
    if (media >= group.first_media && media <= group.last_media) add_rows(group, media, own->rows);
  }
  sort_stretches(own->rows, [](const Row& row) { return row.frames.first; });
  for (const Row& row : own->rows) {
    if (row.track) own->tracks[*row.track].push_back(&row);
  }
  for (const auto& [id, track] : own->tracks) {
    const auto length = static_cast<std::uint64_t>(track.back()->frames.first - start_of(&track));
    own->by_length[static_cast<int>(std::bit_width(length))].push_back(&track);
  }
  for (auto& [bits, some] : own->by_length) std::ranges::sort(some, {}, start_of);
  return sources_.keep(media, own, 256 + own->rows.capacity() * (sizeof(Row) + 16));
}

std::pair<const arrow::Array&, std::int64_t> LabelStore::cell(std::int64_t position,
                                                              const std::string& name) const {
  const std::lock_guard lock(mutex_);
  Group& group = group_of(position);
  return {*column(group, name), position - group.part.first_row};
}

Rows LabelStore::take(const Positions& positions, const ColumnNames& columns) const {
  if (positions.empty()) return table_.conform(Rows(), columns, {}, false);
  const std::lock_guard lock(mutex_);
  std::map<Group*, std::pair<Positions, Positions>> by_group;
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
    Group& group = group_of(positions[i]);
    auto& [rows, places] = by_group[&group];
    rows.push_back(positions[i] - group.part.first_row), places.push_back(i);
  }
  std::vector<Rows> parts;
  Positions back(positions.size());
  for (std::int64_t next = 0; const auto& [group, wanted] : by_group) {
    Rows& part = parts.emplace_back(std::ssize(wanted.first));
    for (const std::string& name : columns)
      part.set(name, plain(catalog::take(column(*group, name), wanted.first)));
    for (const std::int64_t place : wanted.second) back[place] = next++;
  }
  return concatenate(std::move(parts)).take(back);
}

}  // namespace frameloom::selection
