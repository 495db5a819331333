#include "catalog/ingest/columns.h"

#include <fmt/core.h>

#include <cmath>

#include "base/hash.h"
#include "base/names.h"
#include "catalog/ingest/geometry.h"

namespace frameloom::catalog {
namespace {

constexpr std::int32_t kWidestVector = 16384;

/// Names that are not numbers move to a column of their own, and their hashes take their place.
void number_tracks(Rows& rows) {
  const Array names = rows.find("track_id");
  if (!names || names->type_id() != arrow::Type::STRING || try_cast(names, arrow::int64()).ok())
    return;
  std::vector<std::int64_t> ids(rows.size());
  Flags valid(rows.size());
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    valid[row] = names->IsValid(row) ? 1 : 0;
    const auto number = try_cast(names->Slice(row, 1), arrow::int64());
    // 53 bits survive a trip through floating point.
    ids[row] = number.ok()
                   ? values<std::int64_t>(*number)[0]
                   : static_cast<std::int64_t>(hash64(bytes_of(text_at(*names, row))) >> 11);
  }
  rows.set("track_name", names).set("track_id", array_of(std::move(ids), valid));
}

Array vectors_of(const Rows& rows, const Origin& origin) {
  Array given = rows[kVectorColumn];
  if (given->type_id() != arrow::Type::FIXED_SIZE_LIST) {
    given = origin.required(rows, kVectorColumn, arrow::list(arrow::float32()));
    const auto& lists = static_cast<const arrow::ListArray&>(*given);
    for (std::int64_t row = 1; row < rows.size(); ++row) {
      if (lists.value_length(row) != lists.value_length(0)) {
        origin.fail(rows, row,
                    fmt::format("its vector has {} values, and those before it {}",
                                lists.value_length(row), lists.value_length(0)));
      }
    }
    given = cast(given, arrow::fixed_size_list(arrow::float32(), lists.value_length(0)));
  }
  const std::int32_t width = static_cast<const arrow::FixedSizeListArray&>(*given).value_length();
  if (width < 1 || width > kWidestVector) origin.fail("a vector has between 1 and 16384 values");
  given = origin.required(Rows(rows).set(kVectorColumn, given), kVectorColumn, given->type());
  const auto& lists = static_cast<const arrow::FixedSizeListArray&>(*given);
  const auto flat =
      try_cast(lists.values()->Slice(lists.value_offset(0), rows.size() * width), arrow::float32());
  if (!flat.ok()) origin.fail("a vector must be a list of numbers");
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    bool sound =
        (*flat)->null_count() == 0 || (*flat)->Slice(row * width, width)->null_count() == 0;
    for (const float value : values<float>(*flat).subspan(row * width, width))
      sound &= std::isfinite(value);
    if (!sound) origin.fail(rows, row, "its vector has a value that is missing or not finite");
  }
  return must(arrow::FixedSizeListArray::FromArrays(*flat, width));
}

/// A table that was read from a project may come back with such columns.
void drop_engine_columns(Rows& rows, const Collection& collection, const Origin& origin,
                         const Media& media) {
  const auto refuse = [&](const std::string& name) {
    origin.fail(fmt::format("{}.{} is filled in by the engine; give the column another name",
                            collection.name, name));
  };
  if (const Array hashes = rows.remove("revision"); hashes && hashes->null_count() < rows.size()) {
    if (hashes->type_id() != arrow::Type::STRING) refuse("revision");
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      const std::string_view text = text_at(*hashes, row);
      if (!text.empty() &&
          (text.size() != 32 || text.find_first_not_of("0123456789abcdef") != text.npos))
        refuse("revision");
    }
  }
  for (const ColumnSpec& spec : collection.columns) {
    const bool is_fact =
        collection.name == "media" && spec.role == Role::kFixed && spec.name != "media_id";
    const bool is_read_later = spec.name == "space" || spec.name == "model";
    const Array given = is_fact || (spec.role == Role::kDerived && !is_read_later)
                            ? rows.remove(spec.name)
                            : nullptr;
    if (!given || !is_fact) continue;
    const auto converted = try_cast(given, spec.type);
    const Array known = plain(media.column(spec.name, rows.view<std::int32_t>("media_id")));
    if (!converted.ok()) refuse(spec.name);
    if ((*converted)->Equals(known)) continue;
    std::int64_t row = 0;
    while (row + 1 < rows.size() && known->RangeEquals(row, row + 1, row, *converted)) ++row;
    origin.fail(rows, row,
                fmt::format("it gives {} as its {}, and {} has {}; if that is the right source, "
                            "give the column another name",
                            display_at(**converted, row), spec.name,
                            MediaFacts(media).uri(rows.view<std::int32_t>("media_id")[row]),
                            display_at(*known, row)));
  }
}

}  // namespace

void conform_columns(Rows& rows, const Collection& collection, const Origin& origin,
                     const Media& media) {
  for (const std::string& name : rows.names()) {
    if (!hint::is_hint(name)) rows.set(name, plain(rows[name]));
  }
  drop_engine_columns(rows, collection, origin, media);
  for (const char* name : {"track_id", "label"}) {
    // Libraries without nulls make floating-point numbers of these.
    const Array given = rows.find(name);
    if (!given || !collection.has(name) || !arrow::is_floating(given->type_id())) continue;
    rows.set(name,
             call("if_else", {call("is_nan", {given}), arrow::MakeNullScalar(given->type()), given})
                 .make_array());
    rows.set(name, origin.typed(rows, name, arrow::int64()));
  }
  if (collection.has("track_id")) number_tracks(rows);
  if (const Array ids = rows.find("id");
      ids && collection.has("id") &&
      (ids->null_count() > 0 || !try_cast(ids, arrow::int64()).ok())) {
    rows.set("external_id", origin.typed(rows, "id", arrow::utf8())).remove("id");
  }
  // As pycocotools gives it.
  if (const Array rle = rows.find("rle"); rle && rle->type_id() == arrow::Type::STRUCT) {
    const auto part = [&](const char* name) {
      const int index = static_cast<const arrow::StructType&>(*rle->type()).GetFieldIndex(name);
      if (index < 0) origin.fail("rle is COCO's text, or has its counts and size");
      return must(static_cast<const arrow::StructArray&>(*rle).GetFlattenedField(index));
    };
    rows.set("rle", part("counts"));
    for (std::int32_t side = 0; const char* name : {hint::kHeight, hint::kWidth})
      rows.set(name, call("list_element", {part("size"), arrow::Datum(side++)}).make_array());
  }
  // A mask that is given in one form no longer has the other.
  for (const auto& [own, other] : {std::pair("rle", "polygons"), {"polygons", "rle"}}) {
    if (collection.has(own) && rows.find(own) && !rows.find(other))
      rows.set(other, nulls(arrow::null(), rows.size()));
  }
  for (const ColumnSpec& spec : collection.columns) {
    const Array given = rows.find(spec.name);
    if (!given || spec.role == Role::kDerived) continue;
    const bool is_measure = spec.role == Role::kOpen && arrow::is_floating(spec.type->id());
    if (spec.name == kVectorColumn) {
      rows.set(spec.name, vectors_of(rows, origin));
    } else if (spec.role != Role::kOpen || (is_measure && !arrow::is_floating(given->type_id()))) {
      rows.set(spec.name, origin.typed(rows, spec.name, spec.type));
    }
  }
}

void spell_as_stored(Rows& rows, const StoredTable& table) {
  for (const std::string& name : rows.names()) {
    for (const auto& field : table.manifest().schema->fields()) {
      if (lowercase(field->name()) == lowercase(name) && !table.type(name) && rows.find(name) &&
          !rows.find(field->name()))
        rows.set(field->name(), rows.remove(name));
    }
  }
}

void require_content(const Rows& rows, const Collection& collection, const Origin& origin) {
  static const std::map<std::string, ColumnNames> kRequired{
      {"boxes", {"x1", "y1", "x2", "y2"}}, {"keypoints", {"xy"}},          {"tracks", {"track_id"}},
      {"embeddings", {kVectorColumn}},     {"outputs", {"model", "kind"}}, {"labels", {"label"}}};
  if (const auto names = kRequired.find(collection.name); names != kRequired.end()) {
    for (const std::string& name : names->second)
      origin.required(rows, name, rows.find(name) ? rows[name]->type() : arrow::null());
  }
  const auto has = [&](const char* name, std::int64_t row) {
    return rows.find(name) && rows[name]->IsValid(row);
  };
  for (std::int64_t row = 0; collection.name == "masks" && row < rows.size(); ++row) {
    if (!has("polygons", row) && !has("rle", row))
      origin.fail(rows, row, "it needs polygons or rle");
  }
}

TableEditor::Check check_of_changes(const Dataset& dataset, const std::string& table) {
  const Collection& collection = collection_named(collection_of_table(table));
  if (!collection.has("space")) return {};
  return [&collection, media = Media(dataset),
          origin = Origin{dataset.name + "." + table, "id {}"}](Rows rows) {
    require_content(rows.set(hint::kRow, rows["id"]), collection, origin);
    conform_geometry(rows, collection, origin, media, "pixels");
  };
}

Array output_kinds(const Rows& rows) {
  std::vector<std::string> kinds(rows.size(), "labels");
  for (const auto& [column, kind] : {std::pair("text", "captions"),
                                     {kVectorColumn, "embeddings"},
                                     {"x1", "boxes"},
                                     {"xy", "keypoints"},
                                     {"polygons", "masks"},
                                     {"rle", "masks"}}) {
    const Array given = rows.find(column);
    for (std::int64_t row = 0; given && row < rows.size(); ++row) {
      if (given->IsValid(row)) kinds[row] = kind;
    }
  }
  return strings_of(kinds);
}

}  // namespace frameloom::catalog
