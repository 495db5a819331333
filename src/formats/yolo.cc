#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <atomic>
#include <cmath>
#include <set>
#include <unordered_map>

#include "base/names.h"
#include "base/process.h"
#include "base/progress_bar.h"
#include "formats/records.h"
#include "formats/text.h"
#include "frameloom/error.h"
#include "io/glob.h"
#include "io/location.h"
#include "media/open_index.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

/// Boxes may reach past the picture, but not so far that they must be in pixels.
constexpr double kMostNormalized = 1.5;
constexpr int kMostClasses = 1 << 20;

struct Classes {
  std::vector<std::string> names;
  /// Of a pose: the points, and the values of each.
  int points = 0;
  int values = 0;
};

Classes classes_in_yaml(const std::string& text, const std::string& path) {
  try {
    const YAML::Node root = YAML::Load(text);
    Classes classes;
    if (!root.IsMap() || !root["names"]) return classes;
    if (root["names"].IsSequence()) classes.names = root["names"].as<std::vector<std::string>>();
    for (const auto& [number, name] : root["names"].IsSequence()
                                          ? std::map<int, std::string>()
                                          : root["names"].as<std::map<int, std::string>>()) {
      if (number < 0 || number >= kMostClasses)
        throw DataError(path, "a class's number is out of range");
      classes.names.resize(number);
      classes.names.push_back(name);
    }
    if (const YAML::Node shape = root["kpt_shape"]) {
      classes.points = shape[0].as<int>(), classes.values = shape[1].as<int>();
      if (classes.points < 1 || classes.points > kMostClasses || classes.values < 2 ||
          classes.values > 3)
        throw DataError(path, "kpt_shape needs a number of points, and 2 or 3");
    }
    return classes;
  } catch (const YAML::Exception& error) {
    throw DataError(path, error.what());
  }
}

bool lists_classes(const std::string& path) {
  return has_name({".yaml", ".yml", ".names"}, extension_of(path)) ||
         has_name({"classes.txt", "labels.txt", "_darknet.labels"}, lowercase(file_name(path)));
}

Classes classes_in(const std::string& path) {
  const std::string text = read_text(path);
  return extension_of(path).starts_with(".y") ? classes_in_yaml(text, path)
                                              : Classes{filled_lines(text)};
}

/// From the nearest folder that has them: one of those with labels, or up to three above.
Classes find_classes(const std::vector<Listed>& files, std::string folder, bool names_are_given) {
  std::vector<std::string> lists;
  for (const Listed& file : files) {
    if (lists_classes(file.location)) lists.push_back(file.location);
  }
  for (int level = 0;; ++level) {
    Classes found;
    std::string found_in;
    for (const std::string& path : lists) {
      Classes own = classes_in(path);
      if (own.names.empty()) continue;
      if (!names_are_given && !found.names.empty() && own.names != found.names)
        throw DataError(path,
                        fmt::format("it names other classes than {}; names= says which", found_in));
      if (found.points == 0) found = std::move(own), found_in = path;
    }
    if (!found.names.empty() || level == 3) return found;
    lists = files_named(folder, {"data.yaml", "dataset.yaml", "obj.names", "classes.txt"});
    if (std::ranges::count(folder, '/') > (is_url(folder) ? 2 : 1)) folder = parent_of(folder);
  }
}

bool holds_labels(const std::string& path) {
  return extension_of(path) == ".txt" && !lists_classes(path);
}

/// For a file that no source is named like: whether it is a list of pictures, a licence or the
/// like.
bool is_other_text(const std::string& path, std::string_view text) {
  const auto words = fields_of(text.substr(0, 100), " \t\r\n,;");
  return words.empty() ? has_name({"train.txt", "val.txt", "valid.txt", "test.txt"},
                                  lowercase(file_name(path)))
                       : !parse_number(words.front()) ||
                             (words.size() > 1 && !parse_number(words[1])) || words.size() == 1;
}

/// Its picture lies beside a label file, or where "images" replaces "labels".
std::vector<std::string> picture_names(const std::vector<std::string>& paths, const Media& media) {
  const MediaNames sources(media, {});
  const auto ends = [](const std::string& path) {
    const std::string stem(without_extension(display_name(path)));
    std::string twin = stem;
    if (const std::size_t at = lowercase(stem).rfind("/labels/"); at != stem.npos)
      twin.replace(at, 8,
                   stem[at + 1] == 'l'   ? "/images/"
                   : stem[at + 2] == 'a' ? "/Images/"
                                         : "/IMAGES/");
    const auto last = [](const std::string& whole, int count) {
      std::size_t start = whole.size();
      while (count-- > 0 && start != 0 && start != whole.npos) start = whole.rfind('/', start - 1);
      return whole.substr(start + 1);
    };
    // Pictures of the same name elsewhere are not these.
    if (twin != stem && is_folder(parent_of(twin)))
      return std::vector{last(twin, 4), last(twin, 3), last(twin, 2)};
    return std::vector{last(twin, 4), last(twin, 3), last(stem, 3),
                       last(twin, 2), last(stem, 2), last(stem, 1)};
  };
  // A name that two label files would go by says nothing about either.
  std::unordered_map<std::string, std::size_t> owners;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    for (const std::string& name : ends(paths[i])) {
      if (const auto [entry, fresh] = owners.try_emplace(name, i); entry->second != i)
        entry->second = paths.size();
    }
  }
  std::vector<std::string> names(paths.size());
  parallel_for(paths.size(), [&](std::size_t i) {
    for (const std::string& name : ends(paths[i])) {
      if (owners.at(name) != i && !names[i].empty()) continue;
      if (sources.find(names[i] = name).id >= 0) break;
    }
  });
  return names;
}

/// What one label file is about.
struct Labelled {
  std::string path, text, picture;
  /// If it is named "VIDEO_12.txt", and no picture is.
  std::string video;
  std::int64_t number = 0;

  template <class Visit>
  void each_row(const Visit& visit) const {
    std::vector<double> values;
    for (std::int64_t line = 0; const std::string_view content : lines_of(text)) {
      try {
        ++line;
        parse_numbers(trimmed(content).starts_with('#') ? "" : content, values);
        if (!values.empty()) visit(line, std::span<const double>(values));
      } catch (const std::invalid_argument& error) {
        throw DataError(path, fmt::format("line {}: {}", line, error.what()));
      }
    }
  }
};

/// Ultralytics saves the predictions for a video in a file for each frame that has some.
void find_video(Labelled& labelled, const LabelFile& file, const MediaNames& sources) {
  const std::string_view name = file_name(labelled.picture);
  const std::size_t bar = name.rfind('_');
  const std::string_view digits = name.substr(bar + 1);
  const std::string_view video = name.substr(0, bar);
  // CVAT's "frame_000012" needs no video's name.
  if (bar == name.npos || video == "frame" || digits.empty() || digits.size() > 9 ||
      digits.find_first_not_of("0123456789") != digits.npos ||
      sources.find(labelled.picture).id >= 0)
    return;
  const std::int32_t id = sources.find(video).id;
  if (id < 0 || text_at(*file.media.column("kind"), file.media.row(id)) != "video") return;
  labelled.video = video;
  labelled.number = std::stoi(std::string(digits));
}

/// The number of a video's first frame in the files' names.
int first_number(const std::vector<Labelled>& all, const LabelFile& file) {
  const auto is_zero = [](const Labelled& one) { return !one.video.empty() && one.number == 0; };
  const auto numbered = std::ranges::find_if_not(all, &std::string::empty, &Labelled::video);
  if (file.options.first_frame || numbered == all.end() || std::ranges::any_of(all, is_zero))
    return file.options.first_frame.value_or(0);
  file.fail(fmt::format(
      "'{}' may count frames from 1, as Ultralytics does, or from 0; give first_frame=1 or 0",
      file_name(numbered->path)));
}

bool may_end_in_id(std::span<const double> row, const Classes& classes) {
  const std::size_t pose = classes.points * static_cast<std::size_t>(classes.values);
  return row.size() > (row.size() > 7 ? 5 + pose : 5) && row.back() >= 0 &&
         row.back() == std::floor(row.back());
}

/// Whether rows end in the id of a track. A last value of 1 may also be a confidence or a corner.
bool has_tracks(const std::vector<Labelled>& all, const Classes& classes) {
  std::atomic<bool> surely = false;
  std::atomic<bool> each_could = !all.empty();
  parallel_for(all.size(), [&](std::size_t i) {
    all[i].each_row([&](std::int64_t, std::span<const double> row) {
      const bool could = may_end_in_id(row, classes);
      // Without a kpt_shape, these are rather a box and one point that is seen.
      const bool is_pose = classes.points == 0 && row.size() == 8 && row.back() == 2;
      if (could && row.back() > 1 && !is_pose) surely = true;
      if (!could || is_pose || all[i].video.empty()) each_could = false;
    });
  });
  return surely || each_could;
}

void add_object(Objects& objects, std::span<const double> row, const Classes& classes) {
  const std::int64_t category = whole_number(row[0], "class");
  if (category < 0 || (!classes.names.empty() && category >= std::ssize(classes.names))) {
    throw std::invalid_argument(
        fmt::format("its class is {}, and there are {}, from 0", category, classes.names.size()));
  }
  objects.set("category_id", category);
  const bool named = !classes.names.empty() && !classes.names[category].empty();
  objects.set("label",
              std::string_view(named ? classes.names[category] : std::to_string(category)));
  const std::size_t pose = classes.points * static_cast<std::size_t>(classes.values);
  const bool is_polygon = pose == 0 && row.size() > 6;
  const std::size_t count = is_polygon ? (row.size() - 1) / 2 * 2 : row.size() <= 6 ? 4 : 4 + pose;
  if (row.size() < count + 1 || row.size() > count + 2)
    throw std::invalid_argument(
        fmt::format("it has {} values, and needs {}", row.size(), count + 1));
  if (row.size() == count + 2 && (row.back() < 0 || row.back() > 1))
    throw std::invalid_argument(
        fmt::format("its last value is {}, and must be a confidence from 0 to 1", row.back()));
  if (row.size() == count + 2) objects.set("score", row.back());
  const auto at = row.subspan(1, count);
  if (std::ranges::any_of(is_polygon ? at : at.first(4),
                          [](double value) { return std::abs(value) > kMostNormalized; })) {
    throw std::invalid_argument(
        fmt::format("its coordinates are not shares of the picture, from 0 to 1{}",
                    is_polygon ? "; poses need a data.yaml with their kpt_shape" : ""));
  }
  Box box{at[0] - at[2] / 2, at[1] - at[3] / 2, at[0] + at[2] / 2, at[1] + at[3] / 2};
  if (is_polygon) {
    box = {at[0], at[1], at[0], at[1]};
    for (std::size_t i = 0; i < count; i += 2) {
      objects.add_coordinate(at[i]), objects.add_coordinate(at[i + 1]);
      box = {std::min(box.x1, at[i]), std::min(box.y1, at[i + 1]), std::max(box.x2, at[i]),
             std::max(box.y2, at[i + 1])};
    }
    objects.end_polygon();
  } else if (count > 4) {
    std::vector<double> xy;
    std::vector<std::int8_t> visible;
    for (std::size_t i = 4; i < count; i += classes.values) {
      xy.insert(xy.end(), {at[i], at[i + 1]});
      const double flag = classes.values == 3 ? at[i + 2] : at[i] != 0 || at[i + 1] != 0 ? 2 : 0;
      visible.push_back(static_cast<std::int8_t>(flag <= 0 ? 0 : flag == 1 ? 1 : 2));
    }
    objects.set_keypoints(xy, visible);
  }
  objects.set_box(box);
}

}  // namespace

Inputs read_yolo(const LabelFile& file) {
  const bool one = !is_folder(file.location) && holds_labels(file.location);
  const std::string folder =
      is_folder(file.location) ? absolute_location(file.location) : parent_of(file.location);
  const std::vector<Listed> files =
      one ? std::vector<Listed>{{absolute_location(file.location)}} : glob(folder, "**");
  Classes classes = !is_folder(file.location) && lists_classes(file.location)
                        ? classes_in(file.location)
                        : find_classes(files, folder, !file.options.names.empty());
  if (!file.options.names.empty()) classes.names = file.options.names;
  std::vector<std::string> paths;
  for (const Listed& listed : files) {
    // Ultralytics writes its predictions under runs/.
    if (holds_labels(listed.location) &&
        listed.location.find("/runs/", folder.size()) == folder.npos)
      paths.push_back(listed.location);
  }
  if (paths.empty()) file.fail("there are no label files (*.txt) in its folder");

  std::vector<std::string> texts(paths.size());
  ProgressBar progress("reading labels", std::ssize(paths));
  parallel_for(paths.size(), threads_for_opening(is_url(folder)), Cancel::current(),
               [&](std::size_t i) {
                 texts[i] = read_text(paths[i]);
                 progress.advance();
               });
  const std::vector<std::string> pictures = picture_names(paths, file.media);
  const MediaNames sources(file.media, {});
  std::vector<Labelled> all;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (!one && is_other_text(paths[i], texts[i]) && sources.find(pictures[i]).id < 0) continue;
    all.push_back({paths[i], std::move(texts[i]), pictures[i]});
    find_video(all.back(), file, sources);
  }
  const int first = first_number(all, file);
  const bool tracked = has_tracks(all, classes);
  Objects objects;
  Records frames;
  for (const Labelled& labelled : all) {
    const auto begin = [&](Records& records, std::int64_t line) {
      records.add(line);
      if (!one) records.set(hint::kFile, std::string_view(labelled.path).substr(folder.size() + 1));
      if (labelled.video.empty())
        return records.set(hint::kImage, std::string_view(labelled.picture));
      records.set("media", std::string_view(labelled.video));
      records.set("frame", labelled.number - first);
    };
    begin(frames, 1);
    frames.set("labelled", true);
    std::set<double> ids;
    labelled.each_row([&](std::int64_t line, std::span<const double> row) {
      begin(objects, line);
      const bool has_id = tracked && may_end_in_id(row, classes);
      add_object(objects, row.first(row.size() - (has_id ? 1 : 0)), classes);
      if (!has_id) return;
      if (!ids.insert(row.back()).second)
        throw std::invalid_argument(
            fmt::format("its last value is {}, which is no confidence from 0 to 1, nor a track "
                        "that is once in its frame",
                        row.back()));
      objects.set("track_id", whole_number(row.back(), "track"));
    });
  }
  Inputs inputs;
  add_objects(inputs, file.origin(), objects.finish(), "normalized");
  add_input(inputs, "frames", file.origin(), frames.finish());
  add_class_names(inputs, file.origin(), classes.names, 0);
  return inputs;
}

}  // namespace frameloom::formats
