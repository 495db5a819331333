#include "formats/export.h"

#include <arrow/table.h>
#include <fmt/core.h>

#include <filesystem>

#include "base/names.h"
#include "base/random.h"
#include "base/require.h"
#include "catalog/ingest/media_names.h"
#include "catalog/match/read_table.h"
#include "catalog/tables/view.h"
#include "formats/formats.h"
#include "formats/text.h"
#include "frameloom/error.h"
#include "io/location.h"
#include "io/write.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

namespace fs = std::filesystem;

void replace_file(Export& job, const std::string& path,
                  const std::function<void(const std::string&)>& fill) {
  refuse_to_replace_media(path);
  const fs::path draft = fs::absolute(path).parent_path() / ("." + unique_name());
  std::error_code error;
  const std::shared_ptr<void> remove_draft(nullptr, [&](void*) { fs::remove(draft, error); });
  fs::create_directories(draft.parent_path(), error);
  if (!error) fill(draft), fs::rename(draft, path, error);
  if (error) throw IoError(path, "cannot write: " + error.message());
  job.written.push_back(path);
}

Table table_of(const Export& job, const Collection& collection) {
  std::optional<Expression> where = collection.has("media_id") ? job.sources() : std::nullopt;
  if (!job.model.empty() && collection.has("model")) {
    const Expression own = column(collection.name, "model") == job.model;
    where = where ? *where && own : own;
  }
  return read_table(job.media, collection.name, {}, where);
}

bool is_exported_table(const std::string& path) {
  if (std::error_code absent; !fs::exists(path, absent)) return false;
  try {
    return read_parquet_file(path, path)->GetColumnByName("revision") != nullptr;
  } catch (const DataError&) {
    return false;
  }
}

void write_tables(Export& job, const std::string& path) {
  const bool one_file = extension_of(path) == ".parquet";
  require(!one_file || !job.collection.empty(),
          "one Parquet file needs collection=; a folder takes all");
  for (const Collection& collection : collections()) {
    if (!job.collection.empty() && collection.name != job.collection) continue;
    const Table table = table_of(job, collection);
    const std::string file = one_file ? path : fmt::format("{}/{}.parquet", path, collection.name);
    // An earlier export's rows must not stay beside these.
    if (table->num_rows() == 0 && job.collection.empty() && !is_exported_table(file)) continue;
    replace_file(job, file, [&](const std::string& draft) { write_parquet(table, draft); });
  }
}

}  // namespace

Rows Export::rows(const std::string& name) const {
  const Collection& own = collection_named(name);
  const Table table = table_of(*this, own);
  Rows all = concatenate(to_rows(table, std::max<std::int64_t>(1, table->num_rows())));
  if (holds_objects(name) && all["label"]->null_count() > 0) {
    const auto tracks = Tracks::of(media.dataset());
    const Array labels = take(plain(tracks->rows()["label"]), tracks->find(all));
    all.set("label", coalesce(cast(all["label"], arrow::utf8()), cast(labels, arrow::utf8())));
  }
  if (!own.has("frame")) return all;
  const auto ids = all.view<std::int32_t>("media_id");
  const auto frames = all.view<std::int32_t>("frame");
  Positions order = other_positions({}, all.size());
  std::ranges::stable_sort(order, {},
                           [&](std::int64_t row) { return frame_key(ids[row], frames[row]); });
  return std::ranges::is_sorted(order) ? all : all.take(order);
}

std::optional<Expression> Export::sources() const {
  if (!source) return std::nullopt;
  return column("media", "media_id") == std::int64_t{*source};
}

void Export::write(const std::string& path, std::string_view content) {
  replace_file(*this, path, [&](const std::string& draft) { write_file(draft, content); });
}

std::string length_text(double length) { return fmt::format("{:.12g}", length); }

std::vector<std::string> export_labels(const Media& media, const std::string& path,
                                       const ExportOptions& options) {
  require(!path.empty() && !is_url(path), "an export needs a local path");
  Export job{media, options.collection.empty() ? "" : collection_named(options.collection).name};
  if (!options.media.empty()) {
    const MediaNames names(media, {fs::current_path()});
    const std::int32_t id = names.find(options.media).id;
    if (id < 0)
      throw std::invalid_argument("media= is no source of the dataset: " +
                                  names.why_not(options.media));
    job.source = id;
  }
  job.model = options.model;
  if (!job.model.empty() && job.collection.empty()) job.collection = "outputs";
  if (!job.model.empty() && collection_named(job.collection).has("model")) {
    const Expression own = column(job.collection, "model") == job.model;
    if (read_table(media, job.collection, {"model"}, own)->num_rows() == 0)
      throw std::invalid_argument(
          fmt::format("the dataset has no {} of a model '{}'", job.collection, job.model));
  }
  const std::string extension = extension_of(path);
  require(!options.format.empty() || has_name({"", ".json", ".txt", ".parquet"}, extension) ||
              is_folder(path),
          "an export is a .json, .txt or .parquet file, or a folder; format= names its format");
  const std::string format = !options.format.empty() ? options.format
                             : extension == ".json"  ? "coco"
                             : extension == ".txt"   ? "mot"
                                                     : "parquet";
  using Writer = void (*)(Export&, const std::string&);
  value_named<Writer>({{"coco", write_coco}, {"mot", write_mot}, {"parquet", write_tables}},
                      "format", format)(job, path);
  return job.written;
}

}  // namespace frameloom::formats
