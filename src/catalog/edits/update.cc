#include "catalog/edits/update.h"

#include <fmt/core.h>

#include <unordered_map>

#include "base/require.h"
#include "catalog/edits/remove.h"
#include "catalog/expression/evaluate.h"
#include "catalog/ingest/add_rows.h"
#include "catalog/ingest/columns.h"
#include "catalog/ingest/known_rows.h"
#include "catalog/match/clauses.h"
#include "catalog/match/frame_match.h"
#include "catalog/match/match.h"
#include "catalog/tables/table_editor.h"
#include "catalog/tables/view.h"

namespace frameloom::catalog {
namespace {

using Values = std::map<std::string, Expression>;

/// The columns that the values are made of.
ColumnNames check_values(const Collection& collection, const Values& values) {
  require(!values.empty(), "an update needs a column to set");
  ColumnNames needed;
  for (const auto& [name, value] : values) {
    check_name(name, "a column");
    if (hint::is_hint(name) || has_name(collection.key, name) ||
        collection.is(name, Role::kFixed) || collection.is(name, Role::kDerived))
      throw std::invalid_argument(
          fmt::format("{}.{} cannot be changed by a value", collection.name, name));
    if (!stands_alone(value, collection.name)) {
      throw std::invalid_argument(fmt::format("{} can name only columns of {} and of media",
                                              value.text(), collection.name));
    }
    add_names(needed, columns_of(value, collection.name));
  }
  add_names(needed, collection.key);
  return needed;
}

/// The values, after the columns of `rows` that are to go with them.
Rows computed(const Rows& rows, const ColumnNames& kept, const Values& values,
              const Collection& collection, const Media& media) {
  Rows result = rows.select(kept);
  for (const auto& [name, value] : values) {
    const Array own = evaluate(value, rows, collection.name, media);
    const Type stored = StoredTable(media.dataset(), collection.name).type(name);
    const bool is_a_date =
        stored && arrow::is_temporal(stored->id()) && own->type_id() == arrow::Type::STRING;
    result.set(name, is_a_date ? cast(own, stored) : own);
  }
  result.set(hint::kRow, array_of(other_positions({}, rows.size())));
  const Origin origin{media.dataset().name + "." + collection.name,
                      "changed row {} (counting from 0)"};
  conform_columns(result, collection, origin, media);
  return result;
}

void overwrite_at(Draft& draft, Dataset& dataset, const std::string& table, const Positions& rows,
                  const Rows& values) {
  if (TableEditor(dataset, table).overwrite_at(rows, values, check_of_changes(dataset, table)))
    draft.note("update", dataset, table, std::ssize(rows));
}

}  // namespace

void forget_stale_embeddings(Draft& draft, Dataset& dataset, const Rows& captions) {
  const StoredTable table(dataset, "captions");
  const auto stored_like = [&](const ColumnNames& columns) {
    return rows_with(table, media_of({&captions, 1}), columns,
                     sorted_hashes(captions.select(columns)));
  };
  Positions stale;
  ColumnNames embedded{"media_id", "id", "frame", "last_frame", "text"};
  std::erase_if(embedded, [&](const std::string& name) { return !captions.find(name); });
  std::ranges::set_difference(stored_like({"media_id", "id"}), stored_like(embedded),
                              std::back_inserter(stale));
  forget_caption_embeddings(draft, dataset, stale);
}

void relabel_objects(Draft& draft, Dataset& dataset, const Rows& tracks) {
  const Rows keys = tracks.select({"media_id", "track_id"});
  std::unordered_map<std::uint64_t, std::int64_t> by_key;
  for (std::int64_t row = 0; const std::uint64_t hash : hash_rows(keys, keys.names()))
    by_key[hash] = row++;
  for (const std::string& table : kObjectCollections) {
    const Media media(dataset);
    const Positions rows = rows_with(StoredTable(dataset, table), media_of({&keys, 1}),
                                     keys.names(), sorted_hashes(keys));
    Positions owners;
    for (const std::uint64_t hash :
         hash_rows(View(media, table).take(rows, keys.names()), keys.names()))
      owners.push_back(by_key.at(hash));
    overwrite_at(draft, dataset, table, rows, tracks.select({"label"}).take(owners));
  }
}

void update_rows(Draft& draft, Dataset& dataset, const std::string& name,
                 const std::optional<Expression>& condition, const Values& values) {
  const Collection& collection = collection_named(name);
  ColumnNames needed = check_values(collection, values);
  const Media media(dataset);
  const View view(media, name);
  if (name == "frames" || name == "tracks") {
    const Rows rows =
        name == "tracks"
            ? view.take(matching_rows(media, name, condition), needed)
            : FrameFacts(media, needed, {}).look_up(frame_rows(match(media, name, condition)));
    if (rows.empty()) return;
    const Rows changes = storable(computed(rows, collection.key, values, collection, media));
    upsert(draft, dataset, name, changes);
    if (name == "tracks" && changes.find("label")) relabel_objects(draft, dataset, changes);
    return;
  }
  const Positions rows = matching_rows(media, name, condition);
  if (rows.empty()) return;
  const Rows changes =
      storable(computed(view.take(rows, needed), collection.key, values, collection, media));
  if (name == "captions" && changes.find("text")) forget_stale_embeddings(draft, dataset, changes);
  for (std::int64_t done = 0, table = 0; const std::string& table_name : view.table_names()) {
    const Positions own = view.rows_in(table++, rows);
    overwrite_at(draft, dataset, table_name, own,
                 changes.slice(std::exchange(done, done + std::ssize(own)), std::ssize(own)));
  }
}

}  // namespace frameloom::catalog
