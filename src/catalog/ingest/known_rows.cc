#include "catalog/ingest/known_rows.h"

#include <fmt/format.h>

#include <numbers>
#include <unordered_map>

#include "base/process.h"

namespace frameloom::catalog {
namespace {

/// Without what an export and an import change: a corner's last digits, and an `ignore` of false.
Array comparable(const std::string& name, const Array& given) {
  if (name == "ignore" && given->type_id() == arrow::Type::BOOL)
    return call("if_else", {given, given, arrow::MakeNullScalar(arrow::boolean())}).make_array();
  if (!has_name({"x1", "y1", "x2", "y2"}, name) || given->type_id() != arrow::Type::DOUBLE)
    return given;
  // No decimal or binary fraction lies near an edge of this grid.
  constexpr double kStepsPerPixel = 1024, kOffset = std::numbers::inv_pi;
  const arrow::Datum steps = call("multiply", {given, arrow::Datum(kStepsPerPixel)});
  return call("floor", {call("add", {steps, arrow::Datum(kOffset)})}).make_array();
}

/// Hashes that are equal for equal values, in stored and in given rows.
class RowHasher {
 public:
  RowHasher(std::span<const Rows> parts, const StoredTable& table, ColumnNames columns)
      : columns_(std::move(columns)) {
    for (const std::string& name : columns_) {
      Type& type = types_.emplace_back(table.type(name) ? table.type(name) : arrow::null());
      for (const Rows& part : parts) {
        const Array own = part.find(name);
        if (own && own->null_count() < own->length()) type = common_type(name, type, own->type());
      }
    }
  }

  std::vector<std::uint64_t> operator()(const Rows& rows) const {
    Rows alike(rows.size());
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const Array own = rows.find(columns_[i]);
      alike.set(columns_[i], own ? comparable(columns_[i], cast(own, types_[i]))
                                 : nulls(types_[i], rows.size()));
    }
    return hash_rows(alike, columns_);
  }

  /// Ascending.
  std::vector<std::uint64_t> of_stored(const StoredTable& table,
                                       const std::vector<Part>& parts) const {
    std::vector<std::vector<std::uint64_t>> hashes(parts.size());
    parallel_for(parts.size(),
                 [&](std::size_t i) { hashes[i] = (*this)(table.read(parts[i], columns_)); });
    std::vector<std::uint64_t> all;
    for (const auto& some : hashes) all.insert(all.end(), some.begin(), some.end());
    std::ranges::sort(all);
    return all;
  }

 private:
  ColumnNames columns_;
  std::vector<Type> types_;
};

}  // namespace

Rows storable(Rows rows) {
  for (const std::string& name : rows.names()) {
    if (hint::is_hint(name)) rows.remove(name);
  }
  return rows;
}

MediaSet media_of(std::span<const Rows> parts) {
  Flags members;
  for (const Rows& part : parts) {
    if (!part.find("media_id")) return {};
    for (const std::int32_t id : part.view<std::int32_t>("media_id")) {
      if (id >= std::ssize(members)) members.resize(id + 1);
      members[id] = 1;
    }
  }
  return MediaSet(members);
}

std::vector<Rows> take_stored(std::vector<Rows>& parts, const StoredTable& table,
                              const std::function<bool(const std::string&)>& compared) {
  std::vector<Rows> taken;
  const std::vector<Part> near = table.parts(media_of(parts));
  if (near.empty()) return taken;
  ColumnNames columns;
  for (const Rows& part : parts) add_names(columns, storable(part).names());
  std::erase_if(columns, std::not_fn(compared));
  const RowHasher hasher(parts, table, columns);
  const std::vector<std::uint64_t> stored = hasher.of_stored(table, near);
  std::vector<std::uint32_t> used(stored.size());
  for (Rows& part : parts) {
    Positions kept;
    for (std::int64_t row = 0; const std::uint64_t hash : hasher(part)) {
      const std::size_t first = std::ranges::lower_bound(stored, hash) - stored.begin();
      if (first < stored.size() && first + used[first] < stored.size() &&
          stored[first + used[first]] == hash) {
        ++used[first];
      } else {
        kept.push_back(row);
      }
      ++row;
    }
    if (std::ssize(kept) == part.size()) continue;
    taken.push_back(part.take(other_positions(kept, part.size())));
    part = part.take(kept);
  }
  return taken;
}

bool ids_clash(std::span<const Rows> parts, const StoredTable& table, const ColumnNames& key) {
  const std::vector<Part> near = table.parts(media_of(parts));
  const RowHasher hasher(parts, table, key);
  std::vector<std::uint64_t> keys = hasher.of_stored(table, near);
  const auto stored = std::ssize(keys);
  for (const Rows& part : parts) std::ranges::copy(hasher(part), std::back_inserter(keys));
  std::sort(keys.begin() + stored, keys.end());
  std::ranges::inplace_merge(keys, keys.begin() + stored);
  return std::ranges::adjacent_find(keys) != keys.end();
}

Rows one_for_each_key(const Rows& rows, const ColumnNames& key, const Origin& origin) {
  const std::vector<std::uint64_t> keys = hash_rows(rows, key);
  std::vector<std::uint64_t> sorted = keys;
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) == sorted.end()) return rows;
  const std::vector<std::uint64_t> contents = hash_rows(rows, storable(rows).names());
  std::unordered_map<std::uint64_t, std::int64_t> firsts;
  Positions kept;
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const auto [first, fresh] = firsts.try_emplace(keys[row], row);
    if (fresh) kept.push_back(row);
    if (contents[first->second] == contents[row]) continue;
    origin.fail(rows, row,
                fmt::format("it has the same {} as {}, with other values", fmt::join(key, " and "),
                            origin.place_of(rows, first->second)));
  }
  return rows.take(kept);
}

}  // namespace frameloom::catalog
