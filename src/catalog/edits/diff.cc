#include "catalog/edits/diff.h"

#include <set>

#include "base/process.h"
#include "catalog/tables/view.h"

namespace frameloom::catalog {
namespace {

struct Entry {
  std::uint64_t key = 0;
  std::uint64_t content = 0;
  std::int64_t position = 0;
  auto operator<=>(const Entry&) const = default;
};

using Columns = std::map<std::string, Type>;

/// The rows of the files that `other` lacks, by key.
std::vector<Entry> own_rows(const StoredTable& table, const StoredTable& other,
                            const Columns& types, const ColumnNames& key) {
  std::multiset<std::string> shared;
  for (const DataFile& file : other.manifest().files) shared.insert(file.parquet.name);
  std::vector<Part> parts;
  for (std::size_t i = 0; const DataFile& file : table.manifest().files) {
    if (!shared.extract(file.parquet.name))
      std::ranges::copy(table.parts_of_file(i), std::back_inserter(parts));
    ++i;
  }
  ColumnNames columns;
  for (const auto& [name, type] : types) columns.push_back(name);
  std::vector<std::vector<Entry>> found(parts.size());
  parallel_for(parts.size(), [&](std::size_t i) {
    Rows rows = table.read(parts[i], columns);
    for (const auto& [name, type] : types) rows.set(name, cast(rows[name], type));
    const std::vector<std::uint64_t> contents = hash_rows(rows, columns);
    for (std::int64_t row = 0; const std::uint64_t hash : hash_rows(rows, key)) {
      found[i].push_back({hash, contents[row], parts[i].first_row + row});
      ++row;
    }
  });
  std::vector<Entry> all;
  for (const auto& some : found) all.insert(all.end(), some.begin(), some.end());
  std::ranges::sort(all);
  return all;
}

/// Splits `own` into the entries that have a partner in `other`, and the rest.
template <class Key>
std::pair<std::vector<Entry>, std::vector<Entry>> pair_up(const std::vector<Entry>& own,
                                                          const std::vector<Entry>& other,
                                                          const Key& key) {
  std::pair<std::vector<Entry>, std::vector<Entry>> parts;
  std::ranges::set_intersection(own, other, std::back_inserter(parts.first), {}, key, key);
  std::ranges::set_difference(own, other, std::back_inserter(parts.second), {}, key, key);
  return parts;
}

void add_rows(std::vector<Rows>& parts, const Dataset& dataset, const std::string& table,
              const std::vector<Entry>& entries, const char* change) {
  if (entries.empty()) return;
  const Media media(dataset);
  const std::string collection = collection_of_table(table);
  const View view(media, collection);
  Positions positions;
  for (const Entry& entry : entries) positions.push_back(entry.position);
  std::ranges::sort(positions);
  ColumnNames columns = visible_columns(dataset, view.collection());
  Rows rows;
  if (collection == "tracks") {  // The View has all tracks, and the table only those written to.
    std::erase_if(columns,
                  [&](const auto& name) { return view.collection().is(name, Role::kDerived); });
    rows = StoredTable(dataset, table).read_all(columns).take(positions);
    rows.set("media", plain(media.column("uri", rows.view<std::int32_t>("media_id"))));
  } else {
    const auto& names = view.table_names();
    for (std::int64_t& row : positions)
      row += view.first_row(std::ranges::find(names, table) - names.begin());
    rows = view.take(positions, columns);
  }
  Rows& marked = parts.emplace_back(rows.size());
  marked.set("change", repeated(change, rows.size()));
  for (const auto& [name, array] : rows.columns())
    marked.set(name == "change" ? collection + ".change" : name, array);
}

void compare(const Dataset& before, const Dataset& after, const std::string& table,
             Difference& result, std::vector<Rows>* rows) {
  const StoredTable old_table(before, table);
  const StoredTable new_table(after, table);
  const Collection& collection = collection_named(result.collection);
  Columns types;
  for (const std::string& name : collection.key) types[name] = arrow::null();
  for (const auto& [own, other, only] :
       {std::tuple(&old_table, &new_table, &result.removed_columns),
        std::tuple(&new_table, &old_table, &result.added_columns)}) {
    for (const auto& field : own->manifest().schema->fields()) {
      if (field->name() == "revision") continue;
      Type& type = types.try_emplace(field->name(), field->type()).first->second;
      type = common_type(field->name(), type, field->type());
      if (!other->type(field->name()) && !collection.has(field->name()))
        add_names(*only, {field->name()});
    }
  }
  const std::vector<Entry> olds = own_rows(old_table, new_table, types, collection.key);
  const std::vector<Entry> news = own_rows(new_table, old_table, types, collection.key);
  const auto whole = [](const Entry& entry) { return std::pair(entry.key, entry.content); };
  const std::vector<Entry> gone = pair_up(olds, news, whole).second;
  const std::vector<Entry> come = pair_up(news, olds, whole).second;
  const auto [was, removed] = pair_up(gone, come, &Entry::key);
  const auto [is, added] = pair_up(come, gone, &Entry::key);
  result.added += std::ssize(added);
  result.removed += std::ssize(removed);
  result.changed += std::ssize(is);
  if (rows == nullptr) return;
  add_rows(*rows, after, table, added, "added");
  add_rows(*rows, before, table, removed, "removed");
  add_rows(*rows, before, table, was, "before");
  add_rows(*rows, after, table, is, "after");
}

}  // namespace

std::vector<Difference> differences(const Draft& before, const Draft& after, bool with_rows) {
  Draft olds = before;
  Draft news = after;
  for (const auto& [name, dataset] : before.datasets) news.ensure(name);
  std::vector<Difference> all;
  for (const auto& [name, now] : news.datasets) {
    const Dataset& then = olds.ensure(name);
    for (const Collection& collection : collections()) {
      Difference result{name, collection.name};
      std::vector<Rows> rows;
      ColumnNames tables = then.tables_of(collection.name);
      add_names(tables, now.tables_of(collection.name));
      for (const std::string& table : tables)
        compare(then, now, table, result, with_rows ? &rows : nullptr);
      if (with_rows) result.rows = to_table(std::move(rows));
      if (result.added + result.removed + result.changed > 0 ||
          result.added_columns != result.removed_columns)
        all.push_back(std::move(result));
    }
  }
  return all;
}

}  // namespace frameloom::catalog
