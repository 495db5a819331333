#include <fmt/core.h>

#include <unordered_map>
#include <unordered_set>

#include "base/cancel.h"
#include "base/input_limits.h"
#include "base/progress_bar.h"
#include "catalog/tables/view.h"
#include "formats/frame_ids.h"
#include "formats/json_values.h"
#include "transform/mask_runs.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

using Object = simdjson::dom::object;

Element needed(Object object, const char* name) {
  if (const auto value = field(object, name)) return *value;
  throw std::invalid_argument(fmt::format("it has no {}", name));
}

Size size_in(Object object) {
  const auto side = [&](const char* name) {
    const auto value = field(object, name);
    return static_cast<int>(
        std::clamp<std::int64_t>(value ? as_whole(*value, name) : 0, 0, 1 << 30));
  };
  return {side("height"), side("width")};
}

class CocoReader {
 public:
  explicit CocoReader(const LabelFile& file) : file_(file) {}

  Inputs read() {
    const char* place = "annotations[{}]";
    {
      simdjson::dom::document document;
      const Element root = parse_json(file_, document);
      if (root.is_array()) {
        recall_dataset();
        each(root, place = "[{}]", &CocoReader::read_annotation);
      } else {
        read_sections(root);
      }
    }
    frame_ids_.check();
    Rows images = images_.finish();
    Rows rows = objects_.finish();
    const bool has_objects = !rows.find("text") || rows["text"]->null_count() > 0;
    for (const char* name :
         {"media", "media_id", hint::kImage, "frame", hint::kHeight, hint::kWidth, hint::kLength}) {
      const Array column = images.find(name);
      if (column)
        rows.set(name, take(column->type_id() == arrow::Type::STRING ? coded(column) : column,
                            image_of_object_));
    }
    Inputs inputs;
    add_objects(inputs, file_.origin(place), std::move(rows));
    // A file that lists images for testing has no annotations, which is not the same as none.
    if (has_objects && has_annotations_)
      images.set("labelled", booleans_of(Flags(images.size(), 1)));
    if (!lists_results_)
      add_input(inputs, "frames", file_.origin(images_are_listed_ ? "images[{}]" : "videos[{}]"),
                images);
    if (has_objects) add_input(inputs, "labels", file_.origin("categories[{}]"), finish_labels());
    return inputs;
  }

 private:
  struct Video {
    std::string name;
    Size size;
    /// Its rows among the images, where it lists its own files.
    std::int64_t first_image = 0;
    std::int64_t length = 0;
  };

  void each(Element list, const char* place, void (CocoReader::*visit)(Object)) {
    number_ = 0;
    try {
      const auto items = as_list(list, "it");
      ProgressBar progress("reading labels", static_cast<std::int64_t>(items.size()));
      constexpr int kStep = 1024;
      for (const Element item : items) {
        (this->*visit)(as_object(item, "it"));
        if (++number_ % kStep == 0) Cancel::check_current(), progress.advance(kStep);
      }
    } catch (const std::invalid_argument& error) {
      file_.fail(fmt::format("{}: {}", fmt::format(fmt::runtime(place), number_), error.what()));
    }
  }

  void read_sections(Element root) {
    const auto section = [&](const char* name, void (CocoReader::*visit)(Object)) {
      const auto list = root.is_object() ? field(as_object(root, ""), name) : std::nullopt;
      if (list) each(*list, (std::string(name) + "[{}]").c_str(), visit);
      return list.has_value();
    };
    images_are_listed_ = root["images"].is_array() && root["images"].get_array().size() > 0;
    section("categories", &CocoReader::read_category);
    const bool has_videos = section("videos", &CocoReader::read_video);
    if (!section("images", &CocoReader::read_image) && !has_videos)
      file_.fail("it is not COCO or one of its kin: it has no list 'images' or 'videos'");
    has_annotations_ = section("annotations", &CocoReader::read_annotation);
  }

  /// Results name images and categories by the ids of the file that was imported before.
  void recall_dataset() {
    lists_results_ = true;
    const auto all = [&](const char* collection, const ColumnNames& columns) {
      const View view(file_.media, collection);
      return view.take(other_positions({}, view.size()), columns);
    };
    const Rows frames = all("frames", {"media_id", "frame", "image_id"});
    const Array ids = cast(frames["image_id"], arrow::utf8());
    for (std::int64_t row = 0; row < frames.size(); ++row) {
      if (ids->IsNull(row)) continue;
      const auto [entry, fresh] =
          image_rows_.try_emplace(key_of_text(text_at(*ids, row)), images_.size());
      if (!fresh) entry->second = -1;
      images_.add(row);
      image_sizes_.emplace_back();
      for (const char* name : {"media_id", "frame"})
        images_.set(name, std::int64_t{frames.view<std::int32_t>(name)[row]});
    }
    const Rows labels = all("labels", {"label", "category_id"});
    for (std::int64_t row = 0; row < labels.size(); ++row) {
      if (labels["category_id"]->IsNull(row)) continue;
      const std::int64_t id = labels.view<std::int64_t>("category_id")[row];
      if (!names_.try_emplace(id, display_at(*labels["label"], row)).second)
        shared_categories_.insert(id);
    }
  }

  void read_category(Object category) {
    const Element id = needed(category, "id");
    const Element given = needed(category, "name");
    const std::string name =
        given.is_string() ? std::string(as_text(given, "name")) : simdjson::minify(given);
    if (names_.try_emplace(as_key(id, "id"), name).first->second != name)
      throw std::invalid_argument("an earlier category has its id");
    if (!seen_names_.insert(name).second) return;
    labels_.add(number_);
    labels_.set("label", std::string_view(name));
    if (const auto number = whole_id(id)) labels_.set("category_id", *number);
    for (const auto [key, value] : category) {
      if (key == "keypoints" && !value.is_null()) {
        for (const Element point : as_list(value, key))
          point_names_.emplace_back(as_text(point, key));
      } else if (key == "skeleton" && !value.is_null()) {
        for (const Element bone : as_list(value, key)) {
          for (const Element end : as_list(bone, key)) joints_.push_back(as_whole(end, "skeleton"));
          bone_ends_.push_back(static_cast<std::int32_t>(joints_.size()));
        }
      } else if (key != "id" && key != "name") {
        set_value(labels_, key, value);
      }
    }
    point_name_ends_.push_back(static_cast<std::int32_t>(point_names_.size()));
    skeleton_ends_.push_back(static_cast<std::int32_t>(bone_ends_.size() - 1));
  }

  Rows finish_labels() {
    Rows rows = labels_.finish();
    if (point_names_.empty()) return rows;
    return rows.set("keypoints", lists_of(point_name_ends_, strings_of(point_names_)))
        .set("skeleton", lists_of(skeleton_ends_, lists_of(bone_ends_, array_of(joints_))));
  }

  void add_image(std::string_view picture, const Video* video, Size size) {
    images_.add(number_);
    if (!picture.empty()) images_.set(hint::kImage, picture);
    if (video != nullptr && !video->name.empty())
      images_.set("media", std::string_view(video->name));
    images_.set_size(
        image_sizes_.emplace_back(size == Size() && video != nullptr ? video->size : size));
  }

  void read_video(Object listed) {
    Video video{.size = size_in(listed), .first_image = images_.size()};
    for (const char* key : {"video_name", "file_name", "name"}) {
      if (const auto name = field(listed, key)) video.name = as_text(*name, key);
    }
    if (const auto files = images_are_listed_ ? std::nullopt : field(listed, "file_names")) {
      for (const Element file : as_list(*files, "file_names")) {
        const std::string name = with_forward_slashes(as_text(file, "file_names"));
        if (video.name.empty() && name.find('/') != name.npos)
          video.name = name.substr(0, name.rfind('/'));
        add_image(name, &video, {});
        images_.set("frame", video.length++);
        images_.set(hint::kLength, static_cast<std::int64_t>(as_list(*files, "").size()));
      }
    }
    if (!videos_.try_emplace(as_key(needed(listed, "id"), "id"), std::move(video)).second)
      throw std::invalid_argument("an earlier video has its id");
  }

  const Video& video_of(Element id) const {
    const auto found = videos_.find(as_key(id, "video_id"));
    if (found == videos_.end()) refuse_value("video_id", id, "the id of one of the videos");
    return found->second;
  }

  void read_image(Object image) {
    const Element id = needed(image, "id");
    if (!image_rows_.try_emplace(as_key(id, "id"), images_.size()).second)
      throw std::invalid_argument("an earlier image has its id");
    const auto video = videos_.empty() ? std::nullopt : field(image, "video_id");
    auto name = field(image, "file_name");
    if (!name && !video)
      name = field(image, "coco_url") ? field(image, "coco_url") : needed(image, "file_name");
    add_image(name ? as_text(*name, "file_name") : "", video ? &video_of(*video) : nullptr,
              size_in(image));
    set_value(images_, "image_id", id, false);
    // In TAO, frame_id counts only the labelled frames.
    if (const auto frame = field(image, "frame_index")) {
      images_.set("frame", as_whole(*frame, "frame_index"));
    } else if (const auto counted = field(image, "frame_id")) {
      images_.set("frame", frame_ids_.frame_of(as_whole(*counted, "frame_id"),
                                               video ? video_of(*video).name : ""));
    }
    static const std::unordered_set<std::string_view> kUsed{
        "id", "file_name", "height", "width", "video_id", "frame_id", "frame_index"};
    for (const auto [key, value] : image) {
      if (!kUsed.contains(key)) set_value(images_, key, value);
    }
  }

  bool read_box(Element value) {
    std::array<double, 4> box{};
    const auto numbers = as_list(value, "bbox");
    if (numbers.size() == 0) return false;
    if (numbers.size() != box.size()) refuse_value("bbox", value, "x, y, width and height");
    for (double* next = box.data(); const Element number : numbers)
      *next++ = as_number(number, "bbox");
    objects_.set_box({box[0], box[1], box[0] + box[2], box[1] + box[3]});
    return true;
  }

  bool read_mask(Element value) {
    constexpr const char* kWhat = "segmentation";
    if (value.is_array()) {
      bool any = false;
      for (const Element polygon : as_list(value, kWhat)) {
        if (polygon.is_number()) {  // One polygon, without the list around it.
          objects_.add_coordinate(as_number(polygon, kWhat)), any = true;
          continue;
        }
        for (const Element number : as_list(polygon, kWhat))
          objects_.add_coordinate(as_number(number, kWhat)), any = true;
        objects_.end_polygon();
      }
      objects_.end_polygon();
      return any;
    }
    const Object mask = as_object(value, kWhat);
    const Size stated = image_sizes_[image_of_object_.back()];
    const Element size = needed(mask, "size");
    if (as_list(size, "size").size() != 2 ||
        (stated != Size() && (as_whole(size.at(0), "size") != stated.height ||
                              as_whole(size.at(1), "size") != stated.width))) {
      refuse_value("size", size, "the height and width of its image");
    }
    const Element counts = needed(mask, "counts");
    MaskRuns runs;
    if (!counts.is_string()) {
      for (const Element run : as_list(counts, "counts"))
        runs.push_back(std::clamp<std::int64_t>(as_whole(run, "counts"), -1,
                                                std::int64_t{kMaxSide} * kMaxSide + 1));
    }
    objects_.set("rle", counts.is_string() ? as_text(counts, "counts")
                                           : std::string_view(encode_runs(runs)));
    return true;
  }

  bool read_keypoints(Element value) {
    std::vector<double> xy;
    std::vector<std::int8_t> visible;
    std::size_t count = 0;
    for (const Element item : as_list(value, "keypoints")) {
      const double number = as_number(item, "keypoints");
      if (++count % 3 != 0) {
        xy.push_back(number);
      } else {  // Results have a confidence here.
        visible.push_back(static_cast<std::int8_t>(number <= 0                      ? 0
                                                   : number == 1 && !lists_results_ ? 1
                                                                                    : 2));
      }
    }
    if (count % 3 != 0) refuse_value("keypoints", value, "x, y and visibility for each");
    objects_.set_keypoints(xy, visible);
    return count > 0;
  }

  void set_track(Element id) {
    if (!id.is_number() || as_number(id, "track_id") >= 0)
      set_value(objects_, "track_id", id, false);
  }

  /// Returns whether it had anything to store.
  bool read_fields(Object annotation, bool of_a_track) {
    bool any = false;
    bool has_track = of_a_track;
    for (const auto [key, value] : annotation) {
      if (value.is_null() || key == "image_id" || key == "video_id") continue;
      if (key == "bbox") {
        any |= read_box(value);
      } else if (key == "segmentation") {
        any |= read_mask(value);
      } else if (key == "id") {
        set_value(objects_, of_a_track ? "track_id" : "id", value, false);
      } else if (key == "category_id") {
        const auto name = names_.find(as_key(value, "category_id"));
        if (name != names_.end() && shared_categories_.contains(name->first))
          refuse_value(key, value, "the id of only one of the dataset's labels");
        objects_.set("label",
                     std::string_view(name != names_.end() ? name->second : text_of_id(value)));
        const std::optional<std::int64_t> number = whole_id(value);
        number ? objects_.set(key, *number) : set_value(objects_, key, value, false);
      } else if (key == "keypoints") {
        any |= read_keypoints(value);
      } else if (key == "caption") {
        objects_.set("text", as_text(value, key)), any = true;
      } else if ((key == "start" || key == "end") && value.is_number() &&
                 field(annotation, "caption")) {
        objects_.set(key, as_number(value, key));
      } else if (key == "track_id" || (key == "instance_id" && !has_track)) {
        set_track(value), has_track = true;
      } else if (key == "attributes" && value.is_object()) {
        for (const auto [name, attribute] : as_object(value, key))
          name == "track_id" && !has_track ? set_track(attribute)
                                           : set_value(objects_, name, attribute);
      } else if (!of_a_track || !value.is_array()) {
        if (!of_a_track || (key != "height" && key != "width" && key != "length"))
          set_value(objects_, key, value);
      }
    }
    return any;
  }

  static std::string text_of_id(Element id) {
    return id.is_string() ? std::string(as_text(id, "")) : simdjson::minify(id);
  }

  /// YouTube-VIS has one annotation for each track, with a list entry for each frame.
  void read_track(Object annotation) {
    const Video& video = video_of(needed(annotation, "video_id"));
    std::vector<std::array<std::optional<Element>, 3>> frames(video.length);
    for (std::size_t kind = 0; const char* key : {"bboxes", "segmentations", "areas"}) {
      if (const auto list = field(annotation, key)) {
        if (as_list(*list, key).size() != frames.size())
          throw std::invalid_argument(fmt::format(
              "{} needs an entry for each of the video's {} files", key, frames.size()));
        for (auto frame = frames.begin(); const Element entry : as_list(*list, key))
          (*frame++)[kind] = entry.is_null() ? std::nullopt : std::optional(entry);
      }
      ++kind;
    }
    for (std::int64_t frame = 0; frame < video.length; ++frame) {
      const auto& [box, mask, area] = frames[frame];
      if (!box && !mask) continue;
      objects_.add(number_);
      image_of_object_.push_back(video.first_image + frame);
      read_fields(annotation, true);
      if (box) read_box(*box);
      if (mask) read_mask(*mask);
      if (area) set_value(objects_, "area", *area);
    }
  }

  void read_annotation(Object annotation) {
    const auto id = field(annotation, "image_id");
    if (!id && !images_are_listed_ && !lists_results_) return read_track(annotation);
    if (!id && lists_results_ && field(annotation, "video_id"))
      throw std::invalid_argument(
          "it is a result for a whole video, which is read only among the annotations of a file "
          "with videos");
    const auto image =
        image_rows_.find(as_key(id ? *id : needed(annotation, "image_id"), "image_id"));
    if (image == image_rows_.end() || image->second < 0) {
      refuse_value("image_id", *id,
                   lists_results_ ? "the id of one image in a COCO file imported before"
                                  : "the id of one of the images");
    }
    objects_.add(number_);
    image_of_object_.push_back(image->second);
    if (!read_fields(annotation, false))
      throw std::invalid_argument("it has no bbox, segmentation, keypoints or caption");
  }

  const LabelFile& file_;
  FrameIds frame_ids_{file_};
  /// Of the record that is being read.
  std::int64_t number_ = 0;
  bool images_are_listed_ = false, has_annotations_ = false, lists_results_ = false;

  Records labels_;
  std::unordered_map<std::int64_t, std::string> names_;
  std::unordered_set<std::string> seen_names_;
  std::unordered_set<std::int64_t> shared_categories_;
  std::vector<std::string> point_names_;
  std::vector<std::int64_t> joints_;
  std::vector<std::int32_t> point_name_ends_{0}, bone_ends_{0}, skeleton_ends_{0};

  std::unordered_map<std::int64_t, Video> videos_;
  Records images_;
  std::unordered_map<std::int64_t, std::int64_t> image_rows_;
  std::vector<Size> image_sizes_;

  Objects objects_;
  Positions image_of_object_;
};

}  // namespace

Inputs read_coco(const LabelFile& file) { return CocoReader(file).read(); }

}  // namespace frameloom::formats
