#include "catalog/tables/tracks.h"

#include <limits>
#include <numeric>

#include "base/process.h"
#include "base/sorting.h"
#include "catalog/tables/collections.h"

namespace frameloom::catalog {
namespace {

const ColumnNames kSummary{"media_id",   "track_id", "label",   "first_frame",
                           "last_frame", "rows",     "revision"};
/// Outvotes the objects' labels.
constexpr std::int64_t kStatedWeight = std::int64_t{1} << 48;

/// Equal for equal labels, and -1 for none.
std::vector<std::int32_t> label_codes(const Array& labels, std::int64_t count) {
  std::vector<std::int32_t> codes(count, -1);
  if (!labels || labels->null_count() == count) return codes;
  const Array indices = static_cast<const arrow::DictionaryArray&>(*coded(labels)).indices();
  std::ranges::copy(values<std::int32_t>(indices), codes.begin());
  for (std::int64_t row = 0; indices->null_count() > 0 && row < count; ++row) {
    if (indices->IsNull(row)) codes[row] = -1;
  }
  return codes;
}

Rows summary_of_file(const Repository& repository, const StoredTable& table, std::size_t file) {
  const DataFile& data = table.manifest().files[file];
  if (const auto stored = data.companions.find("tracks"); stored != data.companions.end()) {
    const Rows rows = ParquetFile::open(repository, stored->second)->read(0, kSummary, true);
    return table.conform(rows, kSummary, data, true);
  }
  std::vector<Rows> parts;
  for (const Part& part : table.parts_of_file(file)) {
    if (!part.opened->has("track_id")) return Rows();
    parts.push_back(table.read(part, {"media_id", "track_id", "frame", "label", "revision"}));
  }
  return table.conform(summarize_tracks(concatenate(std::move(parts))), kSummary, data, true);
}

/// The summaries of all objects, the boxes' first, and then the rows that users stored.
struct Evidence {
  explicit Evidence(const Dataset& dataset, const Rows& stated) {
    std::vector<Rows> parts;
    for (const std::string& collection : kObjectCollections) {
      const StoredTable table(dataset, collection);
      const std::size_t before = parts.size();
      if (table.type("track_id")) parts.resize(before + table.manifest().files.size());
      parallel_for(parts.size() - before, dataset.repository->reading_threads(), Cancel::current(),
                   [&](std::size_t file) {
                     parts[before + file] = summary_of_file(*dataset.repository, table, file);
                   });
      for (std::size_t i = before; i < parts.size(); ++i) objects_end += parts[i].size();
      if (collection == "boxes") boxes_end = objects_end;
    }
    std::erase_if(parts, [](const Rows& part) { return part.empty(); });
    const auto zeros = array_of(std::vector<std::int32_t>(stated.size()));
    parts.push_back(stated.select({"media_id", "track_id", "label", "revision"})
                        .set("first_frame", zeros)
                        .set("last_frame", zeros)
                        .set("rows", array_of(std::vector(stated.size(), kStatedWeight))));
    for (const char* name : {"label", "revision"}) {
      Type type = arrow::null();
      for (const Rows& part : parts) type = common_type(name, type, value_type(part[name]));
      if (type->id() != arrow::Type::STRING) continue;
      for (Rows& part : parts) {
        const bool is_text = value_type(part[name])->id() == arrow::Type::STRING;
        part.set(name, coded(is_text ? part[name] : cast(part[name], type)));
      }
    }
    rows = concatenate(std::move(parts));
  }

  Rows rows;
  std::int64_t boxes_end = 0;
  std::int64_t objects_end = 0;
};

}  // namespace

Rows summarize_tracks(const Rows& objects) {
  const auto media = objects.view<std::int32_t>("media_id");
  const auto frames = objects.view<std::int32_t>("frame");
  const Array& tracks = objects["track_id"];
  const auto labels = label_codes(objects.find("label"), objects.size());
  struct Entry {
    std::int32_t media;
    std::int64_t track;
    std::int32_t label;
    std::int32_t row;
    auto operator<=>(const Entry&) const = default;
  };
  std::vector<Entry> entries;
  entries.reserve(objects.size());
  const auto ids = values<std::int64_t>(tracks);
  for (std::int32_t row = 0; row < objects.size(); ++row) {
    if (tracks->IsValid(row)) entries.push_back({media[row], ids[row], labels[row], row});
  }
  // Files tend to hold one source after another, each of which is quick to sort.
  for (auto first = entries.begin(), last = first; first != entries.end(); first = last) {
    last = std::find_if(first, entries.end(),
                        [&](const Entry& entry) { return entry.media != first->media; });
    std::sort(first, last);
  }
  sort_stretches(entries, std::identity());

  Positions firsts;
  std::vector<std::int32_t> first_frames;
  std::vector<std::int32_t> last_frames;
  std::vector<std::int64_t> counts;
  for (const Entry* group = nullptr; const Entry& entry : entries) {
    if (group == nullptr || Entry{entry.media, entry.track, entry.label, group->row} != *group) {
      group = &entry;
      firsts.push_back(entry.row);
      first_frames.push_back(frames[entry.row]);
      last_frames.push_back(frames[entry.row]);
      counts.push_back(0);
    }
    first_frames.back() = std::min(first_frames.back(), frames[entry.row]);
    last_frames.back() = std::max(last_frames.back(), frames[entry.row]);
    ++counts.back();
  }
  ColumnNames kept{"media_id", "track_id", "label", "revision"};
  std::erase_if(kept, [&](const std::string& name) { return !objects.find(name); });
  return objects.select(kept)
      .take(firsts)
      .set("first_frame", array_of(std::move(first_frames)))
      .set("last_frame", array_of(std::move(last_frames)))
      .set("rows", array_of(std::move(counts)));
}

Tracks::Tracks(const Dataset& dataset) {
  const StoredTable table(dataset, "tracks");
  ColumnNames stated_columns{"media_id", "track_id", "label", "revision"};
  add_names(stated_columns, table.manifest().schema->field_names());
  const Rows stated = table.read_all(stated_columns);
  const Evidence evidence(dataset, stated);
  const Rows& all = evidence.rows;
  const auto media = all.view<std::int32_t>("media_id");
  const auto ids = all.view<std::int64_t>("track_id");
  const auto firsts = all.view<std::int32_t>("first_frame");
  const auto lasts = all.view<std::int32_t>("last_frame");
  const auto counts = all.view<std::int64_t>("rows");
  const auto labels = label_codes(all["label"], all.size());
  const auto key = [&](std::int32_t row) { return std::pair(media[row], ids[row]); };
  std::vector<std::int32_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  sort_stretches(order, key);

  Positions first_rows, label_rows, stated_rows;
  std::vector<std::int32_t> first_frames, last_frames;
  std::vector<std::int64_t> boxes;
  Flags has_objects;
  for (auto* list : {&first_rows, &label_rows, &stated_rows, &boxes}) list->reserve(all.size());
  first_frames.reserve(all.size()), last_frames.reserve(all.size());
  std::vector<std::int64_t> votes(labels.empty() ? 0 : std::ranges::max(labels) + 1);
  for (auto begin = order.begin(), end = begin; begin != order.end(); begin = end) {
    end =
        std::find_if(begin, order.end(), [&](std::int32_t row) { return key(row) != key(*begin); });
    const std::span group(begin, end);
    FrameRun frames{std::numeric_limits<std::int32_t>::max(), -1};
    std::int64_t box_count = 0;
    for (const std::int32_t row : group) {
      if (labels[row] >= 0) votes[labels[row]] += counts[row];
      if (row < evidence.boxes_end) box_count += counts[row];
      if (row < evidence.objects_end)
        frames = {std::min(frames.first, firsts[row]), std::max(frames.last, lasts[row])};
    }
    // Of labels that are as common, the one seen in the earliest frame wins.
    label_rows.push_back(std::ranges::max(group, {}, [&](std::int32_t row) {
      return std::pair(labels[row] < 0 ? 0 : votes[labels[row]], -firsts[row]);
    }));
    for (const std::int32_t row : group) {
      if (labels[row] >= 0) votes[labels[row]] = 0;
    }
    first_rows.push_back(group.front());
    stated_rows.push_back(std::max<std::int64_t>(-1, group.back() - evidence.objects_end));
    first_frames.push_back(frames.first);
    last_frames.push_back(frames.last);
    has_objects.push_back(frames.last >= 0 ? 1 : 0);
    boxes.push_back(box_count);
  }
  std::vector<std::tuple<std::string, Array, const Positions*>> columns{
      {"label", all["label"], &label_rows}};
  for (const auto& [name, array] : stated.columns()) {
    const bool is_key = name == "media_id" || name == "track_id" || name == "revision";
    if (name != "label")
      columns.emplace_back(name, is_key ? all[name] : array, is_key ? &first_rows : &stated_rows);
  }
  parallel_for(columns.size(), [&](std::size_t i) {
    auto& [name, array, positions] = columns[i];
    array = take(array, *positions);
  });
  rows_ = Rows(std::ssize(first_rows));
  for (const auto& [name, array, positions] : columns) rows_.set(name, array);
  rows_.set("first_frame", array_of(std::move(first_frames), has_objects))
      .set("last_frame", array_of(std::move(last_frames), has_objects))
      .set("boxes", array_of(std::move(boxes)));

  ids_ = rows_.view<std::int64_t>("track_id");
  const auto owners = rows_.view<std::int32_t>("media_id");
  first_of_media_.resize(owners.empty() ? 0 : owners.back() + 2);
  for (const std::int32_t owner : owners) ++first_of_media_[owner + 1];
  std::partial_sum(first_of_media_.begin(), first_of_media_.end(), first_of_media_.begin());
}

std::shared_ptr<const Tracks> Tracks::of(const Dataset& dataset) {
  ColumnNames tables = kObjectCollections;
  tables.emplace_back("tracks");
  return dataset.repository->cached<Tracks>(dataset.cache_key("tracks", tables), [&] {
    Tracks tracks(dataset);
    const std::int64_t bytes = tracks.rows_.bytes();
    return std::pair(std::move(tracks), bytes);
  });
}

Positions Tracks::find(const Rows& objects) const {
  const auto media = objects.view<std::int32_t>("media_id");
  const Array& column = objects["track_id"];
  Positions found(objects.size(), -1);
  if (column->null_count() == objects.size()) return found;
  const auto tracks = values<std::int64_t>(column);
  const bool all_valid = column->null_count() == 0;
  for (std::int64_t row = 0; row < objects.size(); ++row) {
    if (all_valid || column->IsValid(row)) found[row] = find(media[row], tracks[row]);
  }
  return found;
}

}  // namespace frameloom::catalog
