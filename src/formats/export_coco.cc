#include <fmt/format.h>

#include <set>

#include "base/require.h"
#include "catalog/ingest/media_names.h"
#include "catalog/match/frame_match.h"
#include "catalog/match/match.h"
#include "catalog/sources/stored_source.h"
#include "catalog/tables/json_text.h"
#include "formats/export.h"
#include "frameloom/mask.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

/// Adds the values of a row's own columns, unless the record has such a field.
void add_user_columns(Json& record, const Rows& rows, std::int64_t row,
                      const Collection& collection) {
  for (const auto& [name, array] : rows.columns()) {
    const bool is_field = !collection.has(name) || name == "score" || name == "quality" ||
                          name == "track_id" || name == "keypoints" || name == "skeleton" ||
                          name == "model" || name == "version";
    if (is_field && array->IsValid(row) && !record.contains(name))
      record[name] = json_at(*array, row);
  }
}

/// The given numbers, with new ones for those that are missing or repeat.
std::vector<std::int64_t> distinct_ids(const Array& given, std::int64_t count) {
  const Array known =
      given && given->type_id() == arrow::Type::INT64 ? given : nulls(arrow::int64(), count);
  std::vector<std::int64_t> ids(count);
  std::set<std::int64_t> used;
  Positions open;
  for (std::int64_t i = 0; i < count; ++i) {
    if (known->IsNull(i) || !used.insert(ids[i] = values<std::int64_t>(known)[i]).second)
      open.push_back(i);
  }
  for (std::int64_t next = used.empty() ? 1 : std::min<std::int64_t>(*used.rbegin(), 1LL << 53) + 1;
       const std::int64_t i : open) {
    while (used.contains(next)) ++next;
    ids[i] = next++;
  }
  return ids;
}

class CocoWriter {
 public:
  explicit CocoWriter(const Export& job) : job_(job), facts_(job.media) {
    require(!has_name({"media", "frames", "tracks", "embeddings", "labels"}, job.collection),
            "COCO holds objects, captions or outputs");
    for (const std::string& name :
         job.collection.empty() ? kObjectCollections : ColumnNames{job.collection})
      tables_.emplace_back(&collection_named(name), job.rows(name));
  }

  std::string text() {
    text_ = "{\"info\":{},";
    add_images();
    add_categories();
    add_annotations();
    text_.back() = '}';
    return std::move(text_) + "\n";
  }

 private:
  void begin_list(const char* name) { text_ += fmt::format("\"{}\":[", name); }
  void add(const Json& record) { text_ += (text_.back() == '[' ? "\n" : ",\n") + dump(record); }
  void end_list() { text_ += "],"; }

  /// The length of the folder that holds all of the sources.
  std::size_t common_folder() {
    std::string_view common;
    for (const std::int32_t id : job_.media.ids()) {
      const std::string_view uri = facts_.uri(id);
      common = id == job_.media.ids().front()
                   ? uri
                   : uri.substr(0, std::ranges::mismatch(common, uri).in1 - common.begin());
    }
    return common.rfind('/') + 1;
  }

  void add_images() {
    std::vector<FrameSet> sets;
    sets.reserve(tables_.size());
    for (const auto& [collection, rows] : tables_) sets.push_back(frames_of(rows));
    const Expression labelled = column("frames", "labelled");
    if (job_.collection != "captions")
      sets.push_back(
          match(job_.media, "frames", job_.source ? *job_.sources() && labelled : labelled));
    const FrameSet all = FrameSet::unite(std::move(sets));
    ColumnNames columns{"media_id", "frame"};
    add_names(columns,
              StoredTable(job_.media.dataset(), "frames").manifest().schema->field_names());
    Rows frames = FrameFacts(job_.media, columns, {}).look_up(frame_rows(all));
    const std::vector<std::int64_t> ids = distinct_ids(frames.remove("image_id"), frames.size());
    const std::size_t folder = common_folder();
    const Array kinds = job_.media.column("kind");
    const SourceOpener opener(job_.media.dataset());
    std::vector<Json> videos;
    std::vector<std::string> files;
    begin_list("images");
    for (std::int64_t row = 0; row < frames.size(); ++row) {
      const std::int32_t id = frames.view<std::int32_t>("media_id")[row];
      const std::int32_t frame = frames.view<std::int32_t>("frame")[row];
      const std::string name(facts_.uri(id).substr(folder));
      const Size size = facts_.size(id);
      image_ids_[frame_key(id, frame)] = ids[row];
      Json image{
          {"id", ids[row]}, {"file_name", name}, {"height", size.height}, {"width", size.width}};
      if (text_at(*kinds, job_.media.row(id)) != "image") {
        if (videos.empty() || videos.back()["id"] != id + 1) {
          videos.push_back(
              {{"id", id + 1}, {"name", name}, {"height", size.height}, {"width", size.width}});
          files = opener.stored(id).image_names();
        }
        image["file_name"] =
            name + "/" + (files.empty() ? fmt::format("frame_{:06}.jpg", frame) : files[frame]);
        image["video_id"] = id + 1;
        image["frame_id"] = frame;
        image["frame_index"] = frame;  // Leaves no doubt about where they count from.
      }
      add_user_columns(image, frames, row, collection_named("frames"));
      add(image);
    }
    end_list();
    if (videos.empty()) return;
    begin_list("videos");
    for (const Json& video : videos) add(video);
    end_list();
  }

  static std::string label_at(const Rows& rows, std::int64_t row) {
    return rows.find("label") && rows["label"]->IsValid(row) ? display_at(*rows["label"], row)
                                                             : "object";
  }

  void add_categories() {
    if (job_.collection == "captions") return;
    Rows known = job_.rows("labels");
    const std::vector<std::int64_t> ids = distinct_ids(known.remove("category_id"), known.size());
    begin_list("categories");
    for (std::int64_t row = 0; row < known.size(); ++row) {
      Json category{{"id", categories_[label_at(known, row)] = ids[row]},
                    {"name", label_at(known, row)}};
      add_user_columns(category, known, row, collection_named("labels"));
      add(category);
    }
    std::set<std::string> others;
    for (const auto& [collection, rows] : tables_) {
      for (std::int64_t row = 0; row < rows.size(); ++row) others.insert(label_at(rows, row));
    }
    for (std::int64_t next = ids.empty() ? 1 : std::ranges::max(ids) + 1;
         const std::string& name : others) {
      if (categories_.try_emplace(name, next).second) add({{"id", next++}, {"name", name}});
    }
    end_list();
  }

  void add_geometry(Json& record, const Rows& rows, std::int64_t row, Size size) {
    const auto value = [&](const char* name) {
      return rows.find(name) ? json_at(*rows[name], row) : Json();
    };
    if (const Json x = value("x1"), y = value("y1"); !x.is_null()) {
      const auto length = [](double exact) { return Json::parse(length_text(exact)); };
      record["bbox"] = {x, y, length(value("x2").get<double>() - x.get<double>()),
                        length(value("y2").get<double>() - y.get<double>())};
    }
    if (const Json rle = value("rle"); !rle.is_null()) {
      record["segmentation"] = {{"size", {size.height, size.width}}, {"counts", rle}};
    } else if (const Json polygons = value("polygons"); !polygons.is_null()) {
      record["segmentation"] = polygons;
    }
    const Json xy = value("xy");
    const Json visible = value("visible");
    for (std::size_t i = 0; i < visible.size(); ++i) {
      for (const Json& number : {xy[2 * i], xy[2 * i + 1], visible[i]})
        record["keypoints"].push_back(number);
    }
    if (!xy.is_null())
      record["num_keypoints"] =
          std::ranges::count_if(visible, [](const Json& flag) { return flag != 0; });
    if (job_.collection != "captions") return;
    record["caption"] = value("text").is_null() ? Json("") : value("text");
    if (facts_.frames(rows.view<std::int32_t>("media_id")[row]) > 1)
      record["start"] = value("start"), record["end"] = value("end");
  }

  /// The evaluation of pycocotools needs these.
  static void complete(Json& record, Size size) {
    if (!record.contains("iscrowd")) record["iscrowd"] = 0;
    if (record.contains("area")) return;
    if (const Json mask = record.value("segmentation", Json()); !mask.is_null()) {
      record["area"] = std::ranges::count(
          mask.is_array() ? mask_pixels(mask, "", size)
                          : mask_pixels({}, mask["counts"].get<std::string>(), size),
          1);
    } else if (record.contains("bbox")) {
      record["area"] = record["bbox"][2].get<double>() * record["bbox"][3].get<double>();
    }
  }

  /// The box, mask and keypoints that share an id and a label in a frame are one annotation.
  void add_annotations() {
    struct Entry {
      std::int64_t frame, id;
      std::string label;
      std::size_t table;
      std::int64_t row;
      auto operator<=>(const Entry&) const = default;
    };
    std::vector<Entry> entries;
    for (std::size_t table = 0; table < tables_.size(); ++table) {
      const Rows& rows = tables_[table].second;
      for (std::int64_t row = 0; row < rows.size(); ++row) {
        entries.push_back({frame_key(rows.view<std::int32_t>("media_id")[row],
                                     rows.view<std::int32_t>("frame")[row]),
                           rows.view<std::int64_t>("id")[row], label_at(rows, row), table, row});
      }
    }
    std::ranges::sort(entries);
    const auto begins_object = [&](std::size_t i) {
      return i == 0 || i == entries.size() || entries[i].frame != entries[i - 1].frame ||
             entries[i].id != entries[i - 1].id || entries[i].label != entries[i - 1].label;
    };
    std::vector<std::int64_t> given;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (begins_object(i)) given.push_back(entries[i].id);
    }
    const std::vector<std::int64_t> ids = distinct_ids(array_of(given), std::ssize(given));
    begin_list("annotations");
    Json record;
    for (std::size_t i = 0, next = 0; i < entries.size(); ++i) {
      const Entry& entry = entries[i];
      const auto& [collection, rows] = tables_[entry.table];
      const Size size = facts_.size(rows.view<std::int32_t>("media_id")[entry.row]);
      if (begins_object(i)) {
        record = {{"id", ids[next++]}, {"image_id", image_ids_.at(entry.frame)}};
        if (job_.collection != "captions") record["category_id"] = categories_.at(entry.label);
      }
      add_geometry(record, rows, entry.row, size);
      add_user_columns(record, rows, entry.row, *collection);
      if (!begins_object(i + 1)) continue;
      if (job_.collection != "captions") complete(record, size);
      add(record);
    }
    end_list();
  }

  const Export& job_;
  MediaFacts facts_;
  std::vector<std::pair<const Collection*, Rows>> tables_;
  std::map<std::int64_t, std::int64_t> image_ids_;
  std::map<std::string, std::int64_t> categories_;
  std::string text_;
};

}  // namespace

void write_coco(Export& job, const std::string& path) { job.write(path, CocoWriter(job).text()); }

}  // namespace frameloom::formats
