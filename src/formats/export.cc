#include "formats/export.h"

#include <arrow/table.h>
#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "base/names.h"
#include "base/random.h"
#include "base/require.h"
#include "catalog/ingest/media_names.h"
#include "catalog/match/read_table.h"
#include "catalog/tables/view.h"
#include "formats/text.h"
#include "frameloom/error.h"
#include "io/location.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

namespace fs = std::filesystem;

void replace_file(Export& job, const std::string& path,
                  const std::function<void(const std::string&)>& fill) {
  const fs::path draft = fs::absolute(path).parent_path() / ("." + unique_name());
  std::error_code error;
  const std::shared_ptr<void> remove_draft(nullptr, [&](void*) { fs::remove(draft, error); });
  fs::create_directories(draft.parent_path(), error);
  if (!error) fill(draft), fs::rename(draft, path, error);
  if (error) throw IoError(path, "cannot write: " + error.message());
  job.written.push_back(path);
}

void write_tables(Export& job, const std::string& path) {
  const bool one_file = extension_of(path) == ".parquet";
  require(!one_file || !job.collection.empty(),
          "one Parquet file needs collection=; a folder takes all");
  for (const Collection& collection : collections()) {
    if (!job.collection.empty() && collection.name != job.collection) continue;
    const Table table = read_table(job.media, collection.name, {},
                                   collection.has("media_id") ? job.sources : std::nullopt);
    if (table->num_rows() == 0 && job.collection.empty()) continue;
    replace_file(job, one_file ? path : fmt::format("{}/{}.parquet", path, collection.name),
                 [&](const std::string& draft) { write_parquet(table, draft); });
  }
}

}  // namespace

Rows Export::rows(const std::string& name) const {
  const Collection& own = collection_named(name);
  const Table table = read_table(media, name, {}, own.has("media_id") ? sources : std::nullopt);
  const Rows all = concatenate(to_rows(table, std::max<std::int64_t>(1, table->num_rows())));
  if (!own.has("frame")) return all;
  const auto ids = all.view<std::int32_t>("media_id");
  const auto frames = all.view<std::int32_t>("frame");
  Positions order = other_positions({}, all.size());
  std::ranges::stable_sort(order, {},
                           [&](std::int64_t row) { return frame_key(ids[row], frames[row]); });
  return std::ranges::is_sorted(order) ? all : all.take(order);
}

void Export::write(const std::string& path, std::string_view content) {
  replace_file(*this, path, [&](const std::string& draft) {
    std::ofstream file(draft, std::ios::binary);
    file.write(content.data(), std::ssize(content));
    file.close();
    if (!file) throw IoError(path, "cannot write: " + std::generic_category().message(errno));
  });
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
    job.sources = column("media", "media_id") == std::int64_t{id};
  }
  const std::string extension = extension_of(path);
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
