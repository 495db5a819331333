#include <arrow/extension_type.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>
#include <fmt/core.h>

#include <numeric>

#include "base/names.h"
#include "base/process.h"
#include "catalog/ingest/input.h"
#include "catalog/tables/collections.h"
#include "catalog/tables/table_editor.h"

namespace frameloom::catalog {
namespace {

/// What other tools call our columns, the likeliest first.
const std::vector<std::pair<std::string, ColumnNames>> kOtherNames{
    {"media",
     {"uri", "path", "file_path", "filepath", "video_path", "image_path", "file_name", "filename",
      "file", "url", "video", "image", "video_name", "image_name", "youtube_id", "video_id"}},
    {"frame", {"frame_index", "frame_idx"}},
    {"start", {"start_time", "time_start", "start_sec", "start_seconds", "start_timestamp"}},
    {"end",
     {"end_time", "time_end", "end_sec", "end_seconds", "stop", "end_timestamp", "stop_timestamp"}},
    {"text", {"caption", "sentence"}},
    {"label", {"class"}},
    {"x1", {"xmin", "x_min", "xtl"}},
    {"y1", {"ymin", "y_min", "ytl"}},
    {"x2", {"xmax", "x_max", "xbr"}},
    {"y2", {"ymax", "y_max", "ybr"}},
    {"image_width", {"img_width", "image_w", "img_w"}},
    {"image_height", {"img_height", "image_h", "img_h"}},
    {"vector", {"embedding"}}};

std::string folded(std::string_view column) {
  std::string name = lowercase(trimmed(column));
  std::ranges::replace(name, ' ', '_');
  return name;
}

/// Empty if no column stands for `wanted`.
std::string column_for(const std::string& wanted, const ColumnNames& names, const Origin& origin) {
  if (has_name(names, wanted)) return wanted;
  ColumnNames spellings{wanted};
  for (const auto& [own, others] : kOtherNames) {
    if (own == wanted) add_names(spellings, others);
  }
  for (const std::string& spelling : spellings) {
    ColumnNames found = names;
    std::erase_if(found, [&](const std::string& name) { return folded(name) != spelling; });
    if (found.size() > 1)
      origin.fail(fmt::format("'{}' and '{}' may both be its {}", found[0], found[1], wanted));
    if (!found.empty()) return found.front();
  }
  return {};
}

std::string collection_for(const ColumnNames& names, const Origin& origin) {
  const auto has = [&](const char* name) { return !column_for(name, names, origin).empty(); };
  if (has("kind") && has("model")) return "outputs";
  if (has("vector")) return "embeddings";
  if (has("x1") || has("y1") || has("x2") || has("y2")) return "boxes";
  constexpr const char* kNoCorners =
      "its boxes need their corners, as x1, y1, x2 and y2; if it has none, collection= says where "
      "it goes";
  const bool has_place = (has("x") && has("y")) || (has("left") && has("top")) ||
                         (has("cx") && has("cy")) || (has("x_center") && has("y_center"));
  if (has_place && (has("w") || has("width") || has("bottom"))) origin.fail(kNoCorners);
  if (has("start_frame")) return "captions";
  if (has("polygons") || has("rle")) return "masks";
  if (has("xy")) return "keypoints";
  const bool has_box = std::ranges::any_of(names, [](const std::string& name) {
    return has_name({"bbox", "bbox_x", "bbox_left", "bb_left"}, folded(name));
  });
  if (has("start") || has("end") || (has("text") && !has_box))
    return has("track_id") && has("first_frame") ? "tracks" : "captions";
  if (has_box) origin.fail(kNoCorners);
  if (has("frame") || has("time")) return "frames";
  if (has("track_id")) return "tracks";
  return has("category_id") && !has("media") ? "labels" : "media";
}

/// The one type among those that libraries have for the same values.
Type ordinary(const Type& type) {
  using enum arrow::Type::type;
  switch (type->id()) {
    case LARGE_STRING:
    case STRING_VIEW:
      return arrow::utf8();
    case LARGE_BINARY:
    case BINARY_VIEW:
      return arrow::binary();
    case HALF_FLOAT:
      return arrow::float32();
    case DICTIONARY:
      return ordinary(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case EXTENSION:
      return ordinary(static_cast<const arrow::ExtensionType&>(*type).storage_type());
    case LIST:
    case LARGE_LIST:
    case FIXED_SIZE_LIST:
      return arrow::list(ordinary(type->field(0)->type()));
    case STRUCT: {
      arrow::FieldVector fields;
      for (const auto& field : type->fields())
        fields.push_back(arrow::field(field->name(), ordinary(field->type())));
      return arrow::struct_(fields);
    }
    default:
      return type;
  }
}

Rows without_blank_rows(const Rows& rows) {
  Positions kept;
  const auto filled = [](const Rows::Column& column) {
    return !hint::is_hint(column.first) && column.second->null_count() == 0;
  };
  if (std::ranges::any_of(rows.columns(), filled)) return rows;
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const auto has_value = [&](const Rows::Column& column) {
      return !hint::is_hint(column.first) && column.second->IsValid(row);
    };
    if (std::ranges::any_of(rows.columns(), has_value)) kept.push_back(row);
  }
  return rows.take(kept);
}

/// Tables of VOC's descent state the picture's size as `width` and `height`. Those that mean the
/// box's size or the object's differ in that it does not hold most of their corners.
void note_stated_size(Rows& rows, const Origin& origin) {
  const ColumnNames names = rows.names();
  const auto numbers = [&](const std::string& wanted, const Type& type) {
    const std::string name = column_for(wanted, names, origin);
    return name.empty() ? nullptr : try_cast(rows[name], type).ValueOr(nullptr);
  };
  for (const std::string prefix : {"image_", ""}) {
    const Array width = numbers(prefix + "width", arrow::int32());
    const Array height = numbers(prefix + "height", arrow::int32());
    if (!width || !height) continue;
    const Array left = numbers("x1", arrow::float64()), top = numbers("y1", arrow::float64());
    const Array right = numbers("x2", arrow::float64()), bottom = numbers("y2", arrow::float64());
    if (!left || !top || !right || !bottom) return;
    // A box that fills its picture fits either meaning.
    std::int64_t held = 0, filling = 0;
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      const auto at = [row](const Array& side) { return values<double>(side)[row]; };
      const double w = values<int>(width)[row], h = values<int>(height)[row];
      const bool own_size = w <= at(right) - at(left) + 1 && h <= at(bottom) - at(top) + 1;
      if (at(right) <= w + 1 && at(bottom) <= h + 1) ++(own_size ? filling : held);
    }
    if (!prefix.empty() || 2 * held > rows.size() - filling) {
      rows.set(hint::kWidth, width).set(hint::kHeight, height);
    } else if (2 * (held + filling) > rows.size()) {
      rows.set(hint::kPossibleWidth, width).set(hint::kPossibleHeight, height);
    }
    return;
  }
}

}  // namespace

std::string usual_name(std::string_view column) {
  std::string name = folded(column);
  for (const auto& [own, others] : kOtherNames) {
    if (has_name(others, name)) return own;
  }
  return name;
}

Input input_of(const Table& table, const std::string& collection, Origin origin,
               const Array& row_numbers) {
  ColumnNames names = table->ColumnNames();
  const Collection& target =
      collection_named(collection.empty() ? collection_for(names, origin) : collection);
  // In a project's own table a size is an attribute: the corners may have been scaled since.
  const bool foreign_corners =
      target.has("x1") && !has_name(names, "space") && !has_name(names, "media_id");
  ColumnNames known{"time", "frame", "start", "end", "model", "version"};
  if (!target.has("frame")) known.clear();
  add_names(known, {"label"});
  for (const ColumnSpec& spec : target.columns) add_names(known, {spec.name});
  for (const std::string& wanted : known) {
    const bool has_ids =
        wanted == "media" && has_name(names, "media_id") && !has_name(names, "uri");
    const std::string own = has_ids ? "" : column_for(wanted, names, origin);
    if (!own.empty()) std::ranges::replace(names, own, wanted);
  }
  for (std::string& name : names) {
    // pandas adds these for an index that has no name.
    if (name.starts_with("__index_level_")) name = hint::kRow;
    if (hint::is_hint(name) && name != hint::kRow)
      origin.fail(
          fmt::format("'{}' begins with two underscores, as only the engine's columns do", name));
    if (name != hint::kRow && std::ranges::count(names, name) > 1)
      origin.fail(fmt::format("two columns are named '{}'", name));
  }
  Table named = must(table->RenameColumns(names));
  for (int i = named->num_columns(); i-- > 0;) {
    if (names[i] == hint::kRow) named = must(named->RemoveColumn(i));
  }

  // Strings and lists have 32-bit offsets, which bounds a part by its bytes.
  constexpr std::int64_t kMostPartBytes = 512 << 20;
  const std::int64_t parts = arrow::util::TotalBufferSize(*named) / kMostPartBytes + 1;
  const std::int64_t most = std::clamp<std::int64_t>(named->num_rows() / parts, 1, kRowsPerFile);
  Input input{target.name, std::move(origin), to_rows(named, most)};
  parallel_for(input.parts.size(), [&](std::size_t i) {
    Rows& rows = input.parts[i];
    const std::int64_t first = most * static_cast<std::int64_t>(i);
    Positions numbers(row_numbers ? 0 : rows.size());
    std::iota(numbers.begin(), numbers.end(), first);
    rows.set(hint::kRow,
             row_numbers ? row_numbers->Slice(first, rows.size()) : array_of(std::move(numbers)));
    for (const std::string& name : rows.names()) {
      Array array = rows[name];
      if (array->type_id() == arrow::Type::EXTENSION)
        array = static_cast<const arrow::ExtensionArray&>(*array).storage();
      rows.set(name, array);
      if (name == kVectorColumn && array->type_id() == arrow::Type::FIXED_SIZE_LIST) continue;
      rows.set(name, input.origin.typed(rows, name, ordinary(array->type())));
    }
    rows = without_blank_rows(rows);
    if (foreign_corners) note_stated_size(rows, input.origin);
  });
  return input;
}

}  // namespace frameloom::catalog
