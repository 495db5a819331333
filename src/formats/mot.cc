// MOTChallenge counts frames and pixels from 1.
#include <fmt/core.h>
#include <ini.h>

#include "base/names.h"
#include "formats/records.h"
#include "formats/text.h"
#include "frameloom/error.h"
#include "io/glob.h"
#include "io/location.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

const std::vector<std::string> kChallengeClasses{
    "pedestrian", "person_on_vehicle",     "car",           "bicycle",
    "motorbike",  "non_motorized_vehicle", "static_person", "distractor",
    "occluder",   "occluder_on_ground",    "occluder_full", "reflection",
    "crowd"};

/// The values of a seqinfo.ini, by their names in lower case.
class SequenceInfo {
 public:
  explicit SequenceInfo(std::string within) : folder(std::move(within)) {
    const std::vector<std::string> found = files_named(folder, {"seqinfo.ini"});
    if (found.empty()) return;
    // inih would take an indented line for more of the value before it.
    std::string text;
    for (const std::string saved = read_text(path_ = found.front());
         const std::string_view line : lines_of(saved))
      text.append(trimmed(line)).push_back('\n');
    const auto keep = [](void* values, const char*, const char* name, const char* value) {
      (*static_cast<Values*>(values))[lowercase(name)] = unquoted(value);
      return 1;
    };
    if (const int line = ini_parse_string(text.c_str(), keep, &values_); line != 0)
      throw DataError(path_, fmt::format("line {}: it is not NAME=VALUE", line));
  }

  bool exists() const { return !values_.empty(); }
  std::string text(const char* name) const {
    return values_.contains(name) ? values_.at(name) : "";
  }
  /// 0 if it is not there.
  double number(const char* name) const {
    const std::optional<double> value = text(name).empty() ? 0 : parse_number(text(name));
    if (!value || *value < 0 || *value > 1e9)
      throw DataError(path_, fmt::format("{} is '{}', and must be a number", name, text(name)));
    return *value;
  }

  std::string folder;

 private:
  using Values = std::map<std::string, std::string>;
  std::string path_;
  Values values_;
};

class MotReader {
 public:
  explicit MotReader(const LabelFile& file) : file_(file), names_(file.media, {}) {}

  Inputs read() {
    const bool many = is_folder(file_.location);
    const std::vector<std::string> paths =
        many ? mot_files_in(file_.location) : std::vector{file_.location};
    if (paths.empty()) file_.fail("there is no gt/gt.txt in it");
    for (const std::string& path : paths) read_sequence(path, many);
    Inputs inputs;
    add_objects(inputs, file_.origin(), boxes_.finish());
    add_input(inputs, "frames", file_.origin("seqLength"), frames_.finish());
    add_emptied(inputs, file_, "boxes", emptied_);
    return inputs;
  }

 private:
  /// The first of the names that a sequence goes by that is a source.
  std::string source_name(const std::string& path, const SequenceInfo& info) const {
    const std::string sequence(file_name(info.folder));
    const std::string images = info.text("imdir").empty() ? "img1" : info.text("imdir");
    const std::string own(without_extension(file_name(display_name(path))));
    std::vector<std::string> names{own};
    if (info.exists() || lowercase(own) == "gt" || lowercase(own) == "det")
      names = {info.folder + "/" + images, sequence + "/" + images, info.text("name"), sequence};
    const auto found = std::ranges::find_if(
        names, [&](const std::string& name) { return !name.empty() && names_.find(name).id >= 0; });
    return found == names.end() ? names.front() : *found;
  }

  void read_sequence(const std::string& path, bool many) {
    const std::string folder = parent_of(path);
    const bool nested = has_name({"gt", "det"}, lowercase(file_name(folder)));
    const SequenceInfo info(nested ? parent_of(folder) : folder);
    const bool named = file_.options.media.empty() || many;
    const std::string source = named ? source_name(path, info) : file_.options.media;
    const bool signed_url = display_name(path) != path;
    auto listed = signed_url ? std::nullopt : read_text_if_present(mot_class_file(path));
    if (!listed && !signed_url) {
      for (const std::string& list : files_named(folder, {"labels.txt"})) listed = read_text(list);
    }
    std::vector<std::string> classes =
        !file_.options.names.empty() ? file_.options.names : filled_lines(listed.value_or(""));
    const Size size{static_cast<int>(info.number("imheight")),
                    static_cast<int>(info.number("imwidth"))};

    const std::string text = read_text(path);
    const std::vector<std::string_view> lines = lines_of(text);
    std::vector<double> values;
    // The seventh value of ground truth is a flag, and that of results a confidence.
    std::vector<std::pair<std::int64_t, std::vector<double>>> rows;
    bool flags = true;
    std::int64_t line = 0;
    try {
      for (const std::string_view content : lines) {
        ++line;
        const std::string_view first = trimmed(content);
        const bool is_title =
            rows.empty() && !first.empty() && first.find_first_of("0123456789-+") != 0 &&
            std::ranges::count_if(fields_of(first, ",; \t\""),
                                  [](auto field) { return parse_number(field).has_value(); }) < 4;
        if (is_title || first.starts_with('#')) continue;
        parse_numbers(content, values);
        if (values.empty()) continue;
        if (values.size() < 6 || values.size() > 10)
          throw std::invalid_argument(
              fmt::format("it has {} values, and MOT has 6 to 10", values.size()));
        flags = flags && (values.size() == 8 || values.size() == 9) &&
                (values[6] == 0 || values[6] == 1);
        rows.emplace_back(line, values);
      }
      if (rows.empty() && !trimmed(text).empty() && filled_lines(text).size() > 1)
        throw std::invalid_argument("no line up to here begins with a frame number");
      if (classes.empty() && flags) classes = kChallengeClasses;
      for (const auto& [number, row] : rows) {
        boxes_.add(line = number);
        if (many) boxes_.set(hint::kFile, std::string_view(path));
        boxes_.set("media", std::string_view(source));
        boxes_.set_size(size);
        add_box(row, flags, classes);
      }
    } catch (const std::invalid_argument& error) {
      throw DataError(display_name(path), fmt::format("line {}: {}", line, error.what()));
    }
    // Ground truth covers its whole sequence, but only seqinfo.ini says that this is such a file.
    const std::int32_t id = names_.find(source).id;
    if (id >= 0) check_rate(info, id);
    if (rows.empty()) emptied_.push_back(source);
    const double length =
        id < 0 || lowercase(file_name(folder)) == "det" || info.text("alllabelled") == "0"
            ? 0
            : std::min<double>(info.number("seqlength"), MediaFacts(file_.media).frames(id));
    for (std::int64_t frame = 0; frame < static_cast<std::int64_t>(length); ++frame) {
      frames_.add(frame);
      frames_.set("media_id", std::int64_t{id}), frames_.set("frame", frame),
          frames_.set("labelled", true);
    }
  }

  void check_rate(const SequenceInfo& info, std::int32_t id) const {
    MediaFacts facts(file_.media);
    const double rate = facts.frames(id) / facts.timeline(id).duration();
    const double length = info.number("seqlength");
    const double stated = info.number("framerate");
    if (length > 0 && length != facts.frames(id) && stated > 0 &&
        std::abs(stated / rate - 1) > 0.1) {
      throw DataError(info.folder + "/seqinfo.ini",
                      fmt::format("it labels {} frames at {} fps, and {} has {} at {:.4g}", length,
                                  stated, facts.uri(id), facts.frames(id), rate));
    }
  }

  void add_box(const std::vector<double>& row, bool flags,
               const std::vector<std::string>& classes) {
    if (row[0] < 1)
      throw std::invalid_argument(fmt::format("its frame is {}, and MOT counts from 1", row[0]));
    boxes_.set("frame", whole_number(row[0], "frame") - 1);
    if (row[1] >= 0) boxes_.set("track_id", whole_number(row[1], "id"));
    boxes_.set_box({row[2] - 1, row[3] - 1, row[2] - 1 + row[4], row[3] - 1 + row[5]});
    if (flags) boxes_.set("ignore", row[6] == 0);
    if (!flags && row.size() > 6 && row[6] != -1) boxes_.set("score", row[6]);
    if (row.size() == 10) {
      for (std::size_t axis = 7; const char* name : {"world_x", "world_y", "world_z"}) {
        if (row[7] != -1 || row[8] != -1 || row[9] != -1) boxes_.set(name, row[axis++]);
      }
      return;
    }
    if (row.size() > 8 && row[8] >= 0) boxes_.set("visibility", row[8]);
    if (row.size() < 8 || row[7] < 0) return;
    const std::int64_t category = whole_number(row[7], "class");
    const bool known = category >= 1 && category <= std::ssize(classes);
    boxes_.set("category_id", category);
    boxes_.set("label", std::string_view(known ? classes[category - 1] : std::to_string(category)));
  }

  const LabelFile& file_;
  const MediaNames names_;
  Objects boxes_;
  Records frames_;
  std::vector<std::string> emptied_;
};

}  // namespace

Inputs read_mot(const LabelFile& file) { return MotReader(file).read(); }

std::vector<std::string> mot_files_in(const std::string& folder) {
  std::vector<std::string> paths;
  for (const Listed& file : glob(folder, in_any_case("**/gt.txt"))) paths.push_back(file.location);
  return paths;
}

std::string mot_class_file(const std::string& path) {
  const std::string name = display_name(path);
  return lowercase(file_name(name)) == "gt.txt"
             ? parent_of(name) + "/labels.txt"
             : std::string(without_extension(name)) + ".labels.txt";
}

std::optional<double> mot_frame_rate(const std::string& folder) {
  const double rate = is_url(folder) ? 0 : SequenceInfo(parent_of(folder)).number("framerate");
  return rate > 0 ? std::optional(rate) : std::nullopt;
}

}  // namespace frameloom::formats
