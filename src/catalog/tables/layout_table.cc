#include "catalog/tables/layout_table.h"

#include <fmt/core.h>

#include "base/names.h"
#include "frameloom/error.h"

namespace frameloom::catalog {
namespace {

constexpr const char* kMapColumn = "map";

void for_each_column(const auto& visit) {
  visit("media_id", &PieceRow::media);
  visit("first_frame", &PieceRow::first_frame);
  visit("last_frame", &PieceRow::last_frame);
  visit("frames", &PieceRow::frames);
  visit("fingerprint", &PieceRow::fingerprint);
  visit("labels", &PieceRow::labels);
  visit("file", &PieceRow::file);
  visit("bytes", &PieceRow::bytes);
  visit("encoder", &PieceRow::encoder);
  visit("psnr", &PieceRow::psnr);
  visit("least_psnr", &PieceRow::least_psnr);
}

template <class T>
std::vector<T> column_of(std::span<const PieceRow> pieces, T PieceRow::*field) {
  std::vector<T> column;
  for (const PieceRow& piece : pieces) column.push_back(piece.*field);
  return column;
}

std::vector<PieceRow> read_pieces(const StoredTable& table) {
  std::vector<PieceRow> pieces(table.size());
  if (pieces.empty()) return pieces;
  ColumnNames names;
  for_each_column([&](const char* name, auto) { names.emplace_back(name); });
  const Rows rows = table.read_all(names);
  for_each_column([&]<class T>(const char* name, T PieceRow::*field) {
    const Array& column = rows[name];
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      if constexpr (std::is_same_v<T, std::string>) {
        pieces[row].*field = text_at(*column, row);
      } else {
        pieces[row].*field = values<T>(column)[row];
      }
    }
  });
  for (std::int64_t row = 0; row < rows.size(); ++row) pieces[row].position = row;
  std::ranges::sort(
      pieces, {}, [](const PieceRow& piece) { return std::pair(piece.media, piece.first_frame); });
  return pieces;
}

}  // namespace

Rows to_rows(std::span<const PieceRow> pieces) {
  Rows rows(std::ssize(pieces));
  for_each_column([&]<class T>(const char* name, T PieceRow::*field) {
    if constexpr (std::is_same_v<T, std::string>) {
      rows.set(name, strings_of(column_of(pieces, field)));
    } else {
      rows.set(name, array_of(column_of(pieces, field)));
    }
  });
  return rows.set(kMapColumn, strings_of(column_of(pieces, &PieceRow::map), arrow::binary()));
}

std::map<std::string, StoredFile> piece_files(const Rows& rows) {
  std::map<std::string, StoredFile> files;
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const std::string name(text_at(*rows["file"], row));
    if (!name.empty()) files[name] = {name, rows.view<std::int64_t>("bytes")[row]};
  }
  return files;
}

std::vector<std::string> layout_ids(const Dataset& dataset) {
  std::vector<std::string> ids = dataset.tables_of("layouts");
  for (std::string& id : ids) id.erase(0, kLayoutsPrefix.size());
  return ids;
}

std::string stored_recipe(const Dataset& dataset, const std::string& id) {
  const auto found = dataset.record.tables.find(kLayoutsPrefix + id);
  if (found == dataset.record.tables.end()) {
    const std::vector<std::string> ids = layout_ids(dataset);
    throw std::invalid_argument(fmt::format("{} has no layout '{}'{}", dataset.name, id,
                                            ids.empty() ? "" : suggestion(id, ids)));
  }
  return dataset.repository->manifest(found->second.manifest)->properties.at("recipe");
}

LayoutTable::LayoutTable(const Dataset& dataset, const std::string& id)
    : repository_(dataset.repository), name_(kLayoutsPrefix + id) {
  content_ = repository_->cached<Content>(dataset.cache_key("pieces", {name_}), [&] {
    // The cache must not own the repository that owns it.
    const std::shared_ptr<Repository> borrowed(std::shared_ptr<void>(), repository_.get());
    Content content{{{borrowed, dataset.name, dataset.record}, name_}};
    const auto unreadable = [&](const Error& error) {
      return DataError(
          dataset.name,
          fmt::format("the table of layout {} is damaged, so drop it and materialize it again: {}",
                      id, error.what()));
    };
    try {
      content.parts = content.table.parts();
      content.pieces = read_pieces(content.table);
    } catch (const DataError& error) {
      throw unreadable(error);
    } catch (const NotFound& error) {
      throw unreadable(error);
    }
    constexpr std::size_t kBytesPerPiece = 700;
    const std::size_t bytes = (content.pieces.size() + 1) * kBytesPerPiece;
    return std::pair(std::move(content), bytes);
  });
}

std::span<const PieceRow> LayoutTable::pieces_of(std::int32_t media) const {
  const std::vector<PieceRow>& all = content_->pieces;
  return {std::ranges::lower_bound(all, media, {}, &PieceRow::media),
          std::ranges::upper_bound(all, media, {}, &PieceRow::media)};
}

std::string LayoutTable::map(const PieceRow& piece) const {
  const Part& part =
      *(std::ranges::upper_bound(content_->parts, piece.position, {}, &Part::first_row) - 1);
  const StoredTable& table = content_->table;
  const std::string key =
      fmt::format("{} {} maps", table.manifest().files[part.file].parquet.name, part.group);
  const auto rows = repository_->cached<Rows>(key, [&] {
    const Rows read = table.read(part, {kMapColumn});
    return std::pair(read, read.bytes());
  });
  return std::string(text_at(*(*rows)[kMapColumn], piece.position - part.first_row));
}

std::string LayoutTable::path(const PieceRow& piece) const {
  return repository_->store().path(piece.file.empty() ? name_ : StoredFile{piece.file}.key());
}

}  // namespace frameloom::catalog
