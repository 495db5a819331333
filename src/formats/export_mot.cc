#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "base/require.h"
#include "catalog/ingest/media_names.h"
#include "catalog/match/match.h"
#include "formats/export.h"
#include "formats/formats.h"
#include "formats/text.h"
#include "frameloom/error.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

class MotWriter {
 public:
  explicit MotWriter(const Rows& boxes)
      : boxes_(boxes), labels_(cast(boxes["label"], arrow::utf8())) {
    for (const char* name : {"track_id", "score", "ignore", "visibility", "category_id"}) {
      const auto column = try_cast(
          boxes.find(name) ? boxes[name] : nulls(arrow::null(), boxes.size()), arrow::float64());
      numbers_[name] = column.ok() ? *column : nulls(arrow::float64(), boxes.size());
    }
    number_classes();
    const Array& ignore = numbers_.at("ignore");
    flags_ = numbers_.at("score")->null_count() == boxes.size();
    for (std::int64_t row = 0; row < boxes.size() && !flags_; ++row)
      flags_ = ignore->IsValid(row) && values<double>(ignore)[row] != 0;
  }

  /// One name a line, for the classes from 1.
  std::string class_names() const {
    return names_.empty() ? "" : fmt::format("{}\n", fmt::join(names_, "\n"));
  }

  /// The layout of ground truth if there are classes, and else that of results.
  std::string lines(std::int64_t first, std::int64_t end) const {
    std::string text;
    for (std::int64_t row = first; row < end; ++row) {
      const auto at = [&](const char* name) { return boxes_.view<double>(name)[row]; };
      const auto number = [&](const char* name, double absent) {
        return numbers_.at(name)->IsValid(row) ? values<double>(numbers_.at(name))[row] : absent;
      };
      const std::int64_t track =
          boxes_["track_id"]->IsValid(row) ? boxes_.view<std::int64_t>("track_id")[row] : -1;
      text += fmt::format("{},{},{},{},{},{},", boxes_.view<std::int32_t>("frame")[row] + 1, track,
                          length_text(at("x1") + 1), length_text(at("y1") + 1),
                          length_text(at("x2") - at("x1")), length_text(at("y2") - at("y1")));
      if (names_.empty() && numbers_.at("ignore")->null_count() == boxes_.size()) {
        text += fmt::format("{},-1,-1,-1\n", number("score", -1));
      } else {
        text += fmt::format("{},{},{}\n", flags_ ? 1 - number("ignore", 0) : number("score", -1),
                            labels_->IsValid(row) ? classes_.at(text_at(*labels_, row)) : -1,
                            number("visibility", -1));
      }
    }
    return text;
  }

 private:
  /// Classes keep the numbers that they came with, where those are distinct and start from 1.
  void number_classes() {
    constexpr double kMostClasses = 100'000;
    const Array& given = numbers_.at("category_id");
    bool keeps = true;
    for (std::int64_t row = 0; row < boxes_.size(); ++row) {
      if (labels_->IsNull(row)) continue;
      const double number = given->IsValid(row) ? values<double>(given)[row] : 0;
      const int own = number >= 1 && number <= kMostClasses ? static_cast<int>(number) : 0;
      keeps = classes_.try_emplace(text_at(*labels_, row), own).first->second == own && own > 0 &&
              keeps;
    }
    std::set<int> distinct;
    for (const auto& [label, number] : classes_) keeps = distinct.insert(number).second && keeps;
    for (int next = 0; auto& [label, number] : classes_) {
      if (!keeps) number = ++next;
      while (std::ssize(names_) < number) names_.push_back(std::to_string(names_.size() + 1));
      names_[number - 1] = label;
      std::ranges::replace_if(
          names_[number - 1], [](char c) { return c == '\n' || c == '\r'; }, ' ');
    }
  }

  const Rows& boxes_;
  Array labels_;
  /// The seventh value is either a flag in all lines, or a score in all.
  bool flags_ = false;
  std::map<std::string, Array> numbers_;
  std::map<std::string_view, int> classes_;
  std::vector<std::string> names_;
};

/// A source's folder in an export, and the name by which an import finds the source.
struct Sequence {
  std::int32_t id;
  std::string folder, name;
  bool complete = false;
};

/// Only an export's seqinfo.ini has this.
constexpr std::string_view kOwnKey = "\nallLabelled=";

std::string shortest_name(const MediaNames& names, std::string_view uri, std::int32_t id) {
  std::size_t start = uri.size();
  do {
    start = uri.rfind('/', start - 1);
  } while (start != uri.npos && start > 0 && names.find(uri.substr(start + 1)).id != id);
  return std::string(uri.substr(start + 1));
}

/// Those with boxes, those labelled as having none, and those that were exported here before.
/// `boxed` ascends.
std::vector<Sequence> sequences_for(const Export& job, const std::string& path,
                                    std::span<const std::int32_t> boxed) {
  MediaFacts facts(job.media);
  const MediaNames names(job.media, {});
  const FrameSet labelled = match(job.media, "frames", column("frames", "labelled"));
  std::map<std::int32_t, std::int64_t> labelled_frames;
  for (const FrameSet::Run& run : labelled.runs())
    labelled_frames[run.subject] += run.frames.size();
  std::vector<Sequence> sequences;
  std::set<std::string> taken;
  for (const std::int32_t id : job.media.ids()) {
    const std::string uri(facts.uri(id));
    const bool in_img1 = file_name(uri) == "img1";
    std::string name(in_img1 ? file_name(parent_of(uri)) : without_extension(file_name(uri)));
    while (!taken.insert(name).second) name += fmt::format("-{}", id);
    if (job.source.value_or(id) != id) continue;
    const std::string folder = fmt::format("{}/{}", path, name);
    const auto info = read_text_if_present(folder + "/seqinfo.ini");
    const bool exported = info && info->find(kOwnKey) != info->npos;
    const bool complete = labelled_frames[id] == facts.frames(id);
    if (!std::ranges::binary_search(boxed, id) && !exported && !(complete && job.model.empty()))
      continue;
    if (std::error_code absent;
        !exported && (info || std::filesystem::exists(folder + "/gt/gt.txt", absent))) {
      throw IoError(
          folder,
          "it is a sequence that no export wrote, which this would replace; give another folder");
    }
    if (names.find(in_img1 ? name + "/img1" : name).id != id) name = shortest_name(names, uri, id);
    sequences.push_back({id, folder, name, complete});
  }
  return sequences;
}

}  // namespace

void write_mot(Export& job, const std::string& path) {
  require(job.collection.empty() || job.collection == "boxes" || job.collection == "outputs",
          "MOT holds boxes or outputs");
  Rows boxes = job.rows(job.collection.empty() ? "boxes" : job.collection);
  boxes = boxes.take(true_positions(*call("is_valid", {boxes["x1"]}).make_array()));
  if (boxes.find("model") && !boxes.empty()) {
    const auto models = hash_rows(boxes, {"model"});
    require(std::ranges::count(models, models.front()) == boxes.size(),
            "one MOT file holds one model's boxes; model= names it");
  }
  const MotWriter writer(boxes);
  const auto ids = boxes.view<std::int32_t>("media_id");
  const auto write = [&](const std::string& file, std::int64_t first, std::int64_t end) {
    job.write(file, writer.lines(first, end));
    if (!writer.class_names().empty()) job.write(mot_class_file(file), writer.class_names());
  };
  if (extension_of(path) == ".txt") {
    require(ids.empty() || ids.front() == ids.back(),
            "one MOT file holds one source; give media=, or a folder");
    return write(path, 0, boxes.size());
  }
  MediaFacts facts(job.media);
  for (const auto& [id, folder, name, complete] : sequences_for(job, path, ids)) {
    // First, so that an export that is cut short can be repeated.
    job.write(folder + "/seqinfo.ini",
              fmt::format("[Sequence]\nname={}\nimDir=img1\nframeRate={:.6g}\nseqLength={}"
                          "\nimWidth={}\nimHeight={}{}{:d}\n",
                          name, facts.frames(id) / facts.timeline(id).duration(), facts.frames(id),
                          facts.size(id).width, facts.size(id).height, kOwnKey, complete));
    const auto own = std::ranges::equal_range(ids, id);
    write(folder + "/gt/gt.txt", own.begin() - ids.begin(), own.end() - ids.begin());
  }
}

}  // namespace frameloom::formats
