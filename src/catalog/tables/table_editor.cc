#include "catalog/tables/table_editor.h"

#include <bit>
#include <mutex>
#include <numeric>
#include <unordered_map>

#include "base/process.h"
#include "base/progress_bar.h"
#include "catalog/tables/collections.h"
#include "catalog/tables/layout_table.h"
#include "catalog/tables/tracks.h"
#include "catalog/vectors/codes.h"

namespace frameloom::catalog {
namespace {

constexpr std::int64_t kRowsPerGroup = 1 << 16;
constexpr std::int64_t kBytesPerFile = 132 << 20;
constexpr std::int64_t kBytesPerGroup = 16 << 20;
/// Indexes, and the maps of layouts, are read one at a time.
constexpr std::int64_t kBytesPerIndexGroup = 128 << 10;
/// Small files are joined once this many of a size have gathered, if that is quick.
constexpr std::size_t kFilesPerTier = 8;
constexpr std::int64_t kMostJoinedRows = 1 << 16;
constexpr std::int64_t kMostJoinedBytes = 4 << 20;

std::int64_t rows_within(const Rows& rows, std::int64_t bytes, std::int64_t most) {
  return std::clamp<std::int64_t>(bytes * rows.size() / std::max<std::int64_t>(1, rows.bytes()), 1,
                                  most);
}

void widen(TableManifest& manifest, const Rows& rows) {
  arrow::FieldVector fields = manifest.schema->fields();
  for (const auto& [name, array] : rows.columns()) {
    const auto known = std::ranges::find(fields, name, &arrow::Field::name);
    const bool blank = array->null_count() == array->length();
    if (known == fields.end()) {
      fields.push_back(arrow::field(name, array->type()));
    } else if (!blank || (*known)->type()->id() == arrow::Type::NA) {
      *known = (*known)->WithType(common_type(name, (*known)->type(), array->type()));
    }
  }
  manifest.schema = arrow::schema(std::move(fields));
}

int tier(const DataFile& file) { return std::bit_width(static_cast<std::uint64_t>(file.rows)) / 3; }

}  // namespace

DataFile TableEditor::write(const Rows& rows) const {
  Rows kept(rows.size());
  for (const auto& [name, array] : rows.columns()) {
    if (array->null_count() < array->length()) kept.set(name, array);
  }
  Repository& repository = *dataset_.repository;
  const bool of_a_layout = name_.starts_with(kLayoutsPrefix);
  const auto encoded = encode_parquet(
      kept,
      rows_within(kept, name_ == kIndexTable || of_a_layout ? kBytesPerIndexGroup : kBytesPerGroup,
                  kRowsPerGroup));
  DataFile file{put_parquet(repository, *encoded), rows.size()};
  if (const Array ids = rows.find("media_id")) {
    const auto [least, most] = std::ranges::minmax(values<std::int32_t>(ids));
    file.first_media = least;
    file.last_media = most;
  }
  if (holds_objects(name_) && kept.find("track_id") && rows.size() >= kLeastRowsSummarized) {
    file.companions["tracks"] =
        put_parquet(repository, *encode_parquet(summarize_tracks(kept), kRowsPerFile));
  }
  if (name_.starts_with(kEmbeddingsPrefix)) {
    file.companions["codes"] =
        repository.put_data(encode_codes(rows, encoded->span_as<std::uint8_t>()), ".codes");
  }
  if (of_a_layout) file.companions = piece_files(rows);
  return file;
}

void TableEditor::amend(const std::function<void(TableManifest&)>& change) {
  TableManifest manifest = table().manifest();
  change(manifest);
  dataset_.record.tables[name_] = {dataset_.repository->put(manifest), ""};
}

void TableEditor::append(std::vector<Rows> parts) {
  std::vector<Rows> pieces;
  for (const Rows& part : parts) {
    const std::int64_t most = rows_within(part, kBytesPerFile, kRowsPerFile);
    for (std::int64_t first = 0; first < part.size(); first += most)
      pieces.push_back(part.slice(first, most));
  }
  if (pieces.empty()) return;
  parts.clear();
  amend([&](TableManifest& manifest) {
    for (const Rows& piece : pieces) widen(manifest, piece);
    const std::size_t before = manifest.files.size();
    manifest.files.resize(before + pieces.size());
    ProgressBar progress("writing " + name_, std::ssize(pieces));
    parallel_for(pieces.size(), [&](std::size_t i) {
      manifest.files[before + i] = write(std::exchange(pieces[i], Rows()));
      progress.advance();
    });
  });
  join_small_tail();
}

void TableEditor::rewrite(
    const std::function<std::optional<Rows>(const StoredTable&, std::size_t)>& change) {
  const StoredTable before = table();
  TableManifest after = before.manifest();
  std::mutex mutex;
  bool changed = false;
  ProgressBar progress("changing " + name_, std::ssize(after.files));
  parallel_for(after.files.size(), [&](std::size_t file) {
    if (const std::optional<Rows> rows = change(before, file)) {
      {
        const std::lock_guard lock(mutex);
        widen(after, *rows);
        changed = true;
      }
      after.files[file] = rows->empty() ? DataFile() : write(*rows);
    }
    progress.advance();
  });
  std::erase_if(after.files, [](const DataFile& file) { return file.rows == 0; });
  if (changed) amend([&](TableManifest& manifest) { manifest = std::move(after); });
}

void TableEditor::rewrite(
    const Positions& rows,
    const std::function<std::optional<Rows>(Rows, const Positions&, std::size_t)>& change) {
  rewrite([&](const StoredTable& stored, std::size_t file) -> std::optional<Rows> {
    const auto first = std::ranges::lower_bound(rows, stored.first_row(file));
    Positions given(first, std::ranges::lower_bound(rows, stored.first_row(file + 1)));
    if (given.empty()) return std::nullopt;
    for (std::int64_t& row : given) row -= stored.first_row(file);
    return change(stored.read_file(file), given, first - rows.begin());
  });
}

void TableEditor::remove(const Positions& rows) {
  rewrite(rows, [](const Rows& all, const Positions& given, std::size_t) {
    return all.take(other_positions(given, all.size()));
  });
}

bool TableEditor::overwrite_at(const Positions& positions, const Rows& values, const Check& check) {
  std::atomic<bool> changed = false;
  rewrite(positions,
          [&](const Rows& all, const Positions& given, std::size_t first) -> std::optional<Rows> {
            Rows after = scatter(all, given,
                                 values.slice(static_cast<std::int64_t>(first), std::ssize(given)));
            if (after.equals(all)) return std::nullopt;
            if (check) check(after.take(given));
            changed = true;
            return after;
          });
  return changed;
}

Positions TableEditor::overwrite(const Rows& rows, const ColumnNames& key, const Check& check) {
  const StoredTable stored = table();
  std::vector<Type> types;
  for (const std::string& name : key) {
    const Type known = stored.type(name);
    types.push_back(known ? common_type(name, known, rows[name]->type()) : rows[name]->type());
  }
  const auto hashes = [&](Rows keys) {
    for (std::size_t i = 0; i < key.size(); ++i) keys.set(key[i], cast(keys[key[i]], types[i]));
    return hash_rows(keys, key);
  };
  const Array ids = rows.find("media_id");
  const auto parts = stored.parts(ids ? MediaSet::of(values<std::int32_t>(ids)) : MediaSet());
  std::unordered_map<std::uint64_t, std::int64_t> given;
  if (!parts.empty()) {
    given.reserve(rows.size());
    for (std::int64_t row = 0; const std::uint64_t hash : hashes(rows.select(key)))
      given[hash] = row++;
  }

  Positions targets;
  Positions sources;
  for (const Part& part : parts) {
    for (std::int64_t row = part.first_row; const auto hash : hashes(stored.read(part, key))) {
      if (const auto found = given.find(hash); found != given.end()) {
        targets.push_back(row);
        sources.push_back(found->second);
      }
      ++row;
    }
  }
  overwrite_at(targets, rows.take(sources), check);
  std::ranges::sort(sources);
  return other_positions(sources, rows.size());
}

void TableEditor::join(const std::vector<std::pair<std::size_t, std::size_t>>& ranges) {
  rewrite([&](const StoredTable& stored, std::size_t file) -> std::optional<Rows> {
    for (const auto& [first, end] : ranges) {
      if (file < first || file >= end) continue;
      std::vector<Rows> parts;
      for (std::size_t i = first; file == first && i < end; ++i)
        parts.push_back(stored.read_file(i));
      return concatenate(std::move(parts));
    }
    return std::nullopt;
  });
}

void TableEditor::join_small_tail() {
  const StoredTable stored = table();
  const std::vector<DataFile>& files = stored.manifest().files;
  std::size_t chosen = files.size();
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  int highest = 0;
  for (std::size_t first = files.size(), of_highest = 0; first-- > 0;) {
    rows += files[first].rows;
    bytes += files[first].parquet.bytes;
    if (rows > kMostJoinedRows || bytes > kMostJoinedBytes) break;
    if (tier(files[first]) > highest) of_highest = 0;
    highest = std::max(highest, tier(files[first]));
    // Smaller files between those of a size count too, or mixed sizes would never be joined.
    if (++of_highest >= kFilesPerTier) chosen = first;
  }
  if (chosen < files.size()) join({{chosen, files.size()}});
}

std::int64_t TableEditor::compact() {
  const StoredTable stored = table();
  const std::vector<DataFile>& files = stored.manifest().files;
  std::vector<std::pair<std::size_t, std::size_t>> ranges;
  std::int64_t moved = 0;
  for (std::size_t first = 0, end = 0; first < files.size(); first = end) {
    std::int64_t bytes = files[end++].parquet.bytes;
    const auto rows_until = [&](std::size_t file) {
      return stored.first_row(file) - stored.first_row(first);
    };
    while (end < files.size() && rows_until(end + 1) <= kRowsPerFile &&
           (bytes += files[end].parquet.bytes) <= kBytesPerFile) {
      ++end;
    }
    if (end - first == 1) continue;
    ranges.emplace_back(first, end);
    moved += rows_until(end);
  }
  join(ranges);
  return moved;
}

}  // namespace frameloom::catalog
