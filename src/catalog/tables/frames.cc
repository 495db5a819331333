#include "catalog/tables/frames.h"

#include <numeric>

#include "base/sorting.h"
#include "catalog/tables/collections.h"

namespace frameloom::catalog {
namespace {

std::vector<std::int64_t> keys_of(const Rows& rows) {
  const auto media = rows.view<std::int32_t>("media_id");
  const auto frames = rows.view<std::int32_t>("frame");
  std::vector<std::int64_t> keys(rows.size());
  for (std::size_t row = 0; row < keys.size(); ++row)
    keys[row] = frame_key(media[row], frames[row]);
  return keys;
}

/// The position of each wanted key among the ascending known ones, or -1.
Positions find_all(const std::vector<std::int64_t>& known,
                   const std::vector<std::int64_t>& wanted) {
  Positions found(wanted.size(), -1);
  auto at = known.begin();
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (at != known.end() && *at < wanted[i]) ++at;
    if ((at != known.end() && *at < wanted[i]) || (at != known.begin() && at[-1] >= wanted[i]))
      at = std::ranges::lower_bound(known, wanted[i]);
    if (at != known.end() && *at == wanted[i]) found[i] = at - known.begin();
  }
  return found;
}

bool is_stored(const std::string& column) {
  return !collection_named("frames").is(column, Role::kDerived);
}

}  // namespace

FrameFacts::FrameFacts(const Media& media, ColumnNames columns, const MediaSet& wanted)
    : media_(media), columns_(std::move(columns)) {
  const bool counts = has_name(columns_, "objects") || has_name(columns_, "labelled");
  ColumnNames stored{"media_id", "frame"};
  add_names(stored, columns_);
  if (counts) add_names(stored, {"labelled"});
  std::erase_if(stored, std::not_fn(is_stored));
  stored_ = StoredTable(media.dataset(), "frames")
                .read_all(stored, stored.size() > 2 ? wanted : MediaSet(Flags()));
  const std::vector<std::int64_t> keys = keys_of(stored_);
  stored_rows_.resize(keys.size());
  std::iota(stored_rows_.begin(), stored_rows_.end(), 0);
  sort_stretches(stored_rows_, [&](std::int64_t row) { return keys[row]; });
  for (const std::int64_t row : stored_rows_) stored_keys_.push_back(keys[row]);
  if (!counts) return;

  // An object may have a box, a mask and keypoints, so the largest of the three counts is taken.
  std::vector<std::pair<std::int64_t, std::int32_t>> counted;
  for (const std::string& collection : kObjectCollections) {
    std::vector<std::int64_t> objects =
        keys_of(StoredTable(media.dataset(), collection).read_all({"media_id", "frame"}, wanted));
    sort_stretches(objects, std::identity());
    const auto before = std::ssize(counted);
    for (const std::int64_t key : objects) {
      if (std::ssize(counted) == before || counted.back().first != key)
        counted.emplace_back(key, 0);
      ++counted.back().second;
    }
    std::ranges::inplace_merge(counted, counted.begin() + before);
  }
  for (const auto& [key, count] : counted) {
    if (object_keys_.empty() || object_keys_.back() != key) object_keys_.push_back(key);
    object_counts_.resize(object_keys_.size());
    object_counts_.back() = count;
  }
}

Rows FrameFacts::look_up(const Rows& frames) const {
  const std::vector<std::int64_t> keys = keys_of(frames);
  const auto ids = frames.view<std::int32_t>("media_id");
  Positions rows = find_all(stored_keys_, keys);
  for (std::int64_t& row : rows) row = row < 0 ? row : stored_rows_[row];

  Flags labelled(keys.size());
  std::vector<std::int32_t> objects(keys.size());
  if (const Array marks = stored_.find("labelled")) {
    const auto& marked = static_cast<const arrow::BooleanArray&>(*marks);
    const Positions counted = find_all(object_keys_, keys);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (counted[i] >= 0) objects[i] = object_counts_[counted[i]];
      labelled[i] =
          objects[i] > 0 || (rows[i] >= 0 && marked.IsValid(rows[i]) && marked.Value(rows[i]));
    }
  }
  const auto column = [&](const std::string& name) {
    if (name == "media_id" || name == "frame") return frames[name];
    if (name == "media") return media_.column("uri", ids);
    if (name == "time") return media_.times(ids, frames["frame"]);
    if (name == "labelled") return booleans_of(labelled);
    if (name == "objects") return array_of(objects, labelled);
    return take(stored_[name], rows);
  };
  Rows found(frames.size());
  for (const std::string& name : columns_) found.set(name, column(name));
  return found;
}

}  // namespace frameloom::catalog
