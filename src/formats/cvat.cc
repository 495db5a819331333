// CVAT's XML 1.1, for images and for video.
#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <pugixml.hpp>
#include <set>
#include <utility>

#include "base/input_limits.h"
#include "base/names.h"
#include "formats/records.h"
#include "formats/text.h"
#include "transform/mask_runs.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

using Node = pugi::xml_node;

double number_in(std::string_view text, const char* what) {
  if (const std::optional<double> number = parse_number(text)) return *number;
  throw std::invalid_argument(fmt::format("{} is '{:.40}', and must be a number", what, text));
}

double number(Node node, const char* name) { return number_in(node.attribute(name).value(), name); }
int side(const char* text) {
  return static_cast<int>(std::clamp<double>(parse_number(text).value_or(0), 0, 1 << 30));
}

std::vector<double> numbers(Node node, const char* name) {
  std::vector<double> all;
  for (const std::string_view field : fields_of(node.attribute(name).value(), ",; \n"))
    all.push_back(number_in(field, name));
  return all;
}

void set_attributes(Records& records, Node owner, const std::string& prefix) {
  for (const Node attribute : owner.children("attribute")) {
    const std::string name = prefix + attribute.attribute("name").value();
    const std::string_view value = attribute.child_value();
    const auto real = parse_number(value);
    if (value == "true" || value == "false") {
      records.set_attribute(name, value == "true");
    } else if (real && (fmt::format("{}", *real) == value || value.ends_with(".0"))) {
      records.set_attribute(name, *real);
    } else if (!value.empty()) {
      records.set_attribute(name, value);
    }
  }
}

/// A skeleton may list its points in any order, and leave some out.
std::vector<Node> in_declared_order(const std::vector<Node>& points, const ColumnNames& names) {
  if (names.empty() || points.empty()) return points;
  std::vector<Node> ordered(names.size());
  for (const Node point : points) {
    if (!point) continue;
    const std::string name =
        (point.attribute("label") ? point : point.parent()).attribute("label").value();
    const auto place = std::ranges::find(names, name);
    if (place == names.end() || std::exchange(ordered[place - names.begin()], point))
      throw std::invalid_argument(
          fmt::format("its point '{:.40}' is not one of its label's, or is there twice", name));
  }
  return ordered;
}

class CvatReader {
 public:
  explicit CvatReader(const LabelFile& file) : file_(file), text_(read_text(file.location)) {
    for (std::size_t at = 0; (at = text_.find('\n', at)) != text_.npos;)
      line_starts_.push_back(++at);
  }

  Inputs read() {
    pugi::xml_document document;
    if (const auto parsed = document.load_buffer(text_.data(), text_.size(), pugi::parse_default,
                                                 pugi::encoding_utf8);
        !parsed)
      file_.fail(
          fmt::format("line {}: it is not XML: {}", line_at(parsed.offset), parsed.description()));
    const Node root = document.child("annotations");
    if (!root)
      file_.fail(
          fmt::format("it is not from CVAT: its root is <{}>", document.document_element().name()));
    const Node meta = root.child("meta");
    task_ = meta.child("task") ? meta.child("task") : meta.child("job");
    const auto tasks = meta.select_nodes("project/tasks/task");
    if (tasks.size() == 1) task_ = tasks.first().node();
    for (const Node owner : {task_, meta}) {
      if (owner.child("source")) video_ = owner.child_value("source");
      if (const Node size = owner.child("original_size"))
        size_ = {side(size.child_value("height")), side(size.child_value("width"))};
    }
    for (const auto& found : meta.select_nodes("*/labels/label[parent]")) {
      ColumnNames& names = point_names_[found.node().child_value("parent")];
      add_names(names, {found.node().child_value("name")});
    }
    try {
      for (const Node image : root.children("image")) read_image(image);
      if ((root.child("track") || root.child("tag")) && tasks.size() > 1)
        file_.fail(
            "it has tracks of several tasks, whose frames it numbers as one; export each task");
      for (const Node track : root.children("track")) read_track(track);
      if (!root.child("image")) read_video_frames(root);
    } catch (const std::invalid_argument& error) {
      file_.fail(fmt::format("line {}: {}", line_, error.what()));
    }
    Inputs inputs;
    add_objects(inputs, file_.origin(), objects_.finish());
    Rows frames = frames_.finish();
    if (!tags_.empty()) frames.set("tags", lists_of(tag_ends_, strings_of(tags_)));
    add_input(inputs, "frames", file_.origin(), frames);
    add_input(inputs, "labels", file_.origin(), labels_in(meta));
    return inputs;
  }

 private:
  std::int64_t line_at(std::ptrdiff_t offset) const {
    return std::ranges::upper_bound(line_starts_, static_cast<std::size_t>(offset)) -
           line_starts_.begin();
  }

  Rows labels_in(Node meta) {
    Records labels;
    std::set<std::string> seen;
    ColumnNames points;
    std::vector<std::int32_t> ends{0};
    Flags has_points;
    for (const auto& label : meta.select_nodes("*/labels/label[not(parent)]/name")) {
      const std::string name = label.node().child_value();
      if (!seen.insert(name).second) continue;
      labels.add(line_at(label.node().offset_debug()));
      labels.set("label", std::string_view(name));
      std::ranges::copy(point_names_[name], std::back_inserter(points));
      has_points.push_back(point_names_[name].empty() ? 0 : 1);
      ends.push_back(static_cast<std::int32_t>(points.size()));
    }
    Rows rows = labels.finish();
    if (!points.empty()) rows.set("keypoints", lists_of(ends, strings_of(points), has_points));
    return rows;
  }

  void begin(Records& records, Node node, Node image) {
    records.add(line_ = line_at(node.offset_debug()));
    if (!video_.empty()) records.set("media", std::string_view(video_));
    if (image) records.set(hint::kImage, std::string_view(image.attribute("name").value()));
  }

  void read_image(Node image) {
    begin(frames_, image, image);
    frames_.set("labelled", true);
    const Size size{side(image.attribute("height").value()),
                    side(image.attribute("width").value())};
    for (const Node shape : image.children()) {
      if (shape.type() != pugi::node_element || std::string_view(shape.name()) == "tag") continue;
      begin(objects_, shape, image);
      read_shape(shape, shape.attribute("label").value(), size, {});
    }
    const auto tags = image.children("tag");
    set_tags({tags.begin(), tags.end()});
  }

  /// Of the latest frame. A frame may have one label twice, with other attributes.
  void set_tags(const std::vector<Node>& tags) {
    std::map<std::string, int> counts;
    for (const Node tag : tags) {
      const std::string& label = tags_.emplace_back(tag.attribute("label").value());
      const int count = ++counts[label];
      set_attributes(frames_, tag, count == 1 ? label + "_" : fmt::format("{}_{}_", label, count));
    }
    tag_ends_.push_back(static_cast<std::int32_t>(tags_.size()));
  }

  void read_video_frames(Node root) {
    std::map<std::int64_t, std::vector<Node>> tags;
    for (const std::int64_t frame : task_frames()) tags[frame];
    for (const Node tag : root.children("tag")) {
      line_ = line_at(tag.offset_debug());
      tags[whole_number(number(tag, "frame"), "frame")].push_back(tag);
    }
    for (const auto& [frame, own] : tags) {
      begin(frames_, own.empty() ? task_ : own.front(), {});
      frames_.set("frame", frame), frames_.set("labelled", true);
      set_tags(own);
    }
  }

  void read_track(Node track) {
    // Older files keep the points of a skeleton as tracks within its track.
    std::map<std::string, std::vector<Node>> points;
    std::size_t point_count = 0;
    for (const Node point : track.children("track")) {
      for (const Node place : point.children("points")) {
        auto& own = points[place.attribute("frame").value()];
        own.resize(point_count);
        own.push_back(place);
      }
      ++point_count;
    }
    for (const Node shape : track.children()) {
      const bool is_shape =
          shape.type() == pugi::node_element && std::string_view(shape.name()) != "track";
      if (!is_shape || shape.attribute("outside").as_bool()) continue;
      begin(objects_, shape, {});
      objects_.set("frame", whole_number(number(shape, "frame"), "frame"));
      objects_.set("track_id", whole_number(number(track, "id"), "track's id"));
      if (const auto keyframe = shape.attribute("keyframe"))
        objects_.set("keyframe", keyframe.as_bool());
      auto& own = points[shape.attribute("frame").value()];
      own.resize(point_count);
      read_shape(shape, track.attribute("label").value(), size_, own);
    }
  }

  /// All of a task's frames were looked at, also those where no track is.
  Positions task_frames() {
    const auto first = parse_number(task_.child_value("start_frame"));
    const auto last = parse_number(task_.child_value("stop_frame"));
    const std::string_view filter = task_.child_value("frame_filter");
    const double step = parse_number(filter.substr(filter.find('=') + 1)).value_or(1);
    if (!first || !last) return {};
    line_ = line_at(task_.offset_debug());
    if (step < 1 || *first < 0 || *last > kMaxPackets)
      throw std::invalid_argument("its range of frames is not sound");
    // One frame past the end is enough to be refused for.
    const std::int32_t id = MediaNames(file_.media, {})
                                .find(file_.options.media.empty() ? video_ : file_.options.media)
                                .id;
    const double end =
        std::min(*last, id < 0 ? *first : MediaFacts(file_.media).frames(id) + step - 1);
    Positions frames;
    for (auto frame = whole_number(*first, "start_frame"); frame <= whole_number(end, "stop_frame");
         frame += whole_number(step, "step"))
      frames.push_back(frame);
    return frames;
  }

  void read_shape(Node shape, std::string_view label, Size size, std::vector<Node> points) {
    objects_.set("label", label);
    objects_.set_size(size);
    const std::string_view kind = shape.name();
    if (kind == "box" || kind == "ellipse") {
      read_figure(shape, kind == "box");
    } else if (kind == "polygon") {
      for (const double value : numbers(shape, "points")) objects_.add_coordinate(value);
      objects_.end_polygon();
    } else if (kind == "mask") {
      read_mask(shape, size);
    } else if (kind == "points" || kind == "polyline" || kind == "skeleton" || kind == "cuboid") {
      for (const Node point : shape.children("points")) points.push_back(point);
      objects_.set("shape", kind);
      read_points(shape, in_declared_order(points, point_names_[std::string(label)]));
    } else {
      throw std::invalid_argument(fmt::format("<{}> is not one of CVAT's shapes", kind));
    }
    if (const auto occluded = shape.attribute("occluded"))
      objects_.set("occluded", occluded.as_bool());
    for (const char* name : {"z_order", "group_id"}) {
      if (shape.attribute(name)) objects_.set(name, whole_number(number(shape, name), name));
    }
    set_attributes(objects_, shape, "");
  }

  /// A turned box or an ellipse gives its outline, and the upright box around that.
  void read_figure(Node shape, bool is_box) {
    const double turn =
        shape.attribute("rotation") ? number(shape, "rotation") * std::numbers::pi / 180 : 0;
    Box box;
    if (is_box) {
      box = {number(shape, "xtl"), number(shape, "ytl"), number(shape, "xbr"),
             number(shape, "ybr")};
      if (turn == 0) return objects_.set_box(box);
    } else {
      const auto [x, y, rx, ry] = std::array{number(shape, "cx"), number(shape, "cy"),
                                             number(shape, "rx"), number(shape, "ry")};
      box = {x - rx, y - ry, x + rx, y + ry};
    }
    const int corners = is_box ? 4 : 64;
    Box around{HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
    for (int corner = 0; corner < corners; ++corner) {
      const double angle = 2 * std::numbers::pi * corner / corners;
      const double dx =
          (box.x2 - box.x1) / 2 * (is_box ? (corner % 3 == 0 ? -1 : 1) : std::cos(angle));
      const double dy = (box.y2 - box.y1) / 2 * (is_box ? (corner < 2 ? -1 : 1) : std::sin(angle));
      const double x = (box.x1 + box.x2) / 2 + dx * std::cos(turn) - dy * std::sin(turn);
      const double y = (box.y1 + box.y2) / 2 + dx * std::sin(turn) + dy * std::cos(turn);
      objects_.add_coordinate(x), objects_.add_coordinate(y);
      around = {std::min(around.x1, x), std::min(around.y1, y), std::max(around.x2, x),
                std::max(around.y2, y)};
    }
    objects_.end_polygon();
    objects_.set_box(around);
  }

  /// Its runs go along the rows of a part of the picture.
  void read_mask(Node shape, Size size) {
    const auto whole = [&](const char* name) { return whole_number(number(shape, name), name); };
    const auto [left, top, width, height] =
        std::array{whole("left"), whole("top"), whole("width"), whole("height")};
    if (std::min({left, top, width - 1, height - 1}) < 0 || left + width > size.width ||
        top + height > size.height || std::max(size.height, size.width) > kMaxSide) {
      throw std::invalid_argument("its mask does not lie in its picture");
    }
    std::vector<std::uint8_t> pixels(static_cast<std::size_t>(size.height) * size.width);
    std::int64_t at = 0;
    for (std::uint8_t inside = 0; const double run : numbers(shape, "rle")) {
      const std::int64_t end = at + whole_number(run, "run");
      if (end < at || end > width * height)
        throw std::invalid_argument("its runs do not fit its mask");
      for (; at < end; ++at) pixels[(top + at / width) * size.width + left + at % width] = inside;
      inside ^= 1;
    }
    objects_.set("rle", std::string_view(encode_runs(runs_of(pixels, size))));
  }

  void read_points(Node shape, const std::vector<Node>& points) {
    std::vector<double> xy = points.empty() ? numbers(shape, "points") : std::vector<double>();
    if (std::string_view(shape.name()) == "cuboid") {
      for (const char* corner : {"tl1", "bl1", "tr1", "br1", "tl2", "bl2", "tr2", "br2"}) {
        for (const char* axis : {"x", "y"})
          xy.push_back(number(shape, (std::string(axis) + corner).c_str()));
      }
    }
    std::vector<std::int8_t> visible(xy.size() / 2, 2);
    for (const Node point : points) {
      const bool absent = !point || point.attribute("outside").as_bool();
      const std::vector<double> own = absent ? std::vector<double>(2) : numbers(point, "points");
      xy.insert(xy.end(), own.begin(), own.end());
      visible.push_back(static_cast<std::int8_t>(absent                                  ? 0
                                                 : point.attribute("occluded").as_bool() ? 1
                                                                                         : 2));
    }
    objects_.set_keypoints(xy, visible);
  }

  const LabelFile& file_;
  const std::string text_;
  std::vector<std::size_t> line_starts_{0};
  std::int64_t line_ = 0;
  Node task_;
  std::string video_;
  Size size_;
  /// Of each skeleton's label.
  std::map<std::string, ColumnNames> point_names_;
  Objects objects_;
  Records frames_;
  std::vector<std::string> tags_;
  std::vector<std::int32_t> tag_ends_{0};
};

}  // namespace

Inputs read_cvat(const LabelFile& file) { return CvatReader(file).read(); }

}  // namespace frameloom::formats
