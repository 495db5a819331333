#include "formats/formats.h"

#include <fmt/core.h>

#include "base/names.h"
#include "base/require.h"
#include "catalog/tables/collections.h"
#include "formats/text.h"
#include "frameloom/error.h"
#include "io/glob.h"
#include "io/read.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

using Reader = Inputs (*)(const LabelFile&);

const Names<Reader> kReaders{{"coco", read_coco},
                             {"coco-vid", read_coco},
                             {"tao", read_coco},
                             {"youtube-vis", read_coco},
                             {"mot", read_mot},
                             {"yolo", read_yolo},
                             {"cvat", read_cvat},
                             {"srt", read_subtitles},
                             {"vtt", read_subtitles},
                             {"webvtt", read_subtitles},
                             {"csv", read_csv},
                             {"jsonl", read_json_lines},
                             {"parquet", read_parquet_table},
                             {"npy", read_npy}};

const Names<Reader> kExtensions{{".json", read_coco},
                                {".xml", read_cvat},
                                {".srt", read_subtitles},
                                {".vtt", read_subtitles},
                                {".tsv", read_csv},
                                {".npy", read_npy},
                                {".jsonl", read_json_lines},
                                {".ndjson", read_json_lines},
                                {".yaml", read_yolo},
                                {".yml", read_yolo},
                                {".names", read_yolo},
                                {".data", read_yolo},
                                {".parquet", read_parquet_table}};

/// MOT, YOLO and tables may all be .txt.
Reader reader_for_lines(const LabelFile& file) {
  const auto source = open_source(file.location);
  Bytes buffer;
  std::string_view start =
      text_of(read_range(*source, {0, std::min<std::int64_t>(source->size(), 1 << 16)}, buffer));
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  if (has_name({"gt.txt", "det.txt"}, lowercase(file_name(file.name)))) return read_mot;
  const bool may_be_any_table = extension_of(file.location) == ".csv" &&
                                !has_name({"gt.csv", "det.csv"}, lowercase(file_name(file.name)));
  std::vector<double> values;
  for (const std::string& line : filled_lines(start)) {
    try {
      parse_numbers(line, values);
    } catch (const std::invalid_argument&) {
      const auto is_ours = [](std::string_view name) {
        return has_name({"media", "media_id", "frame", "start"}, usual_name(name));
      };
      if (may_be_any_table || std::ranges::any_of(fields_of(line, ",;|\t\""), is_ours))
        return read_csv;
      continue;
    }
    if (values.empty()) continue;
    // A fraction is no id of MOT's, and YOLO may end in one of its own.
    if (values.size() > 5 && values[1] > 0 && values[1] < 1) values.pop_back();
    const bool shares = std::all_of(values.begin() + 1, values.end(),
                                    [](double value) { return value >= -1 && value <= 2; });
    if (!shares && values.size() >= 6) return read_mot;
    return shares && values.size() >= 5 ? read_yolo : read_csv;
  }
  if (extension_of(file.location) == ".csv") return read_csv;
  read_text(file.location);  // That it is in another encoding comes first.
  file.fail("its lines show no format; format= names one");
}

Reader reader_for(const LabelFile& file) {
  if (!file.options.format.empty()) {
    std::string name = file.options.format;
    std::ranges::replace(name, '_', '-');
    return value_named(kReaders, "format", name);
  }
  if (is_folder(file.location)) {
    if (!mot_files_in(file.location).empty()) return read_mot;
    return glob(file.location, in_any_case("*.parquet")).empty() ? read_yolo : read_parquet_table;
  }
  const std::string extension = extension_of(file.location);
  for (const auto& [known, reader] : kExtensions) {
    if (known == extension) return reader;
  }
  if (extension == ".txt" || extension == ".csv") return reader_for_lines(file);
  open_source(file.location);  // That it is missing comes first.
  file.fail("its name shows no format; format= names one");
}

/// Tools differ in the types of the fields that no format defines, which must not block an import.
void fit_attributes(Input& input, const Dataset& dataset) {
  const StoredTable table(dataset, input.collection);
  for (Rows& rows : input.parts) {
    for (const std::string& name : rows.names()) {
      if (!table.type(name) || collection_named(input.collection).has(name)) continue;
      try {
        common_type(name, table.type(name), value_type(rows[name]));
      } catch (const std::invalid_argument&) {
        const Array own = plain(rows.remove(name));
        const bool fits =
            table.type(name)->id() == arrow::Type::STRING && try_cast(own, arrow::utf8()).ok();
        rows.set(fits ? name : name + "_" + own->type()->name(),
                 fits ? cast(own, arrow::utf8()) : own);
      }
    }
  }
}

/// Whether a file of objects says that there are none, as a list of pictures or of tags does not.
bool finds_no_objects(const Inputs& inputs) {
  const auto has_content = [](const Input& input) {
    return input.collection != "labels" &&
           (input.collection != "frames" || input.parts.front().find("tags"));
  };
  const auto is_labelled = [](const Input& input) {
    return input.parts.front().find("labelled") != nullptr;
  };
  return std::ranges::none_of(inputs, has_content) && std::ranges::any_of(inputs, is_labelled);
}

}  // namespace

void LabelFile::fail(const std::string& cause) const { throw DataError(name, cause); }

Inputs read_labels(const LabelFile& file) {
  const Reader reader = reader_for(file);
  const ImportOptions& options = file.options;
  const bool is_table =
      reader == read_csv || reader == read_json_lines || reader == read_parquet_table;
  require(is_table || options.collection.empty(), "collection= is for CSV, JSON Lines and Parquet");
  require(reader == read_mot || reader == read_yolo || options.names.empty(),
          "names= is for MOT and YOLO");
  require(!options.every || (reader == read_npy && *options.every > 0),
          "every= is a positive time, for .npy files");
  Inputs inputs = reader(file);
  for (Input& input : inputs) {
    if (reader == read_coco || reader == read_cvat) fit_attributes(input, file.media.dataset());
  }
  if ((reader == read_coco || reader == read_cvat || reader == read_yolo) &&
      finds_no_objects(inputs)) {
    for (const std::string& collection : kObjectCollections)
      inputs.push_back({collection, file.origin()});
  }
  return inputs;
}

}  // namespace frameloom::formats
