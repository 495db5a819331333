// The calls of Snapshot that describe and check layouts.
#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/json.h"
#include "base/process.h"
#include "base/progress_bar.h"
#include "catalog/draft.h"
#include "catalog/sources/stored_source.h"
#include "catalog/tables/layout_table.h"
#include "frameloom/error.h"
#include "frameloom/project.h"
#include "layout/piece.h"

namespace frameloom {

using namespace catalog;

namespace {

Json strip_json(const Strip& strip) {
  Json frames = Json::array(), corners = Json::array();
  for (const FrameNumber frame : strip.frames) frames.push_back(frame.value);
  for (const Corner corner : strip.corners) corners.push_back({corner.left, corner.top});
  return {{"frames", frames},
          {"psnr", strip.psnr},
          {"region", {strip.region.height, strip.region.width}},
          {"corners", corners},
          {"size", {strip.content.height, strip.content.width}},
          {"exact", strip.exact}};
}

std::string piece_json(const LayoutTable& table, const PieceRow& piece, MediaFacts& facts) {
  Json strips = Json::array();
  const auto map = layout::PieceMap::decode(table.map(piece), table.path(piece));
  for (const layout::StripMap& stored : map.strips) strips.push_back(strip_json(stored.strip));
  return dump({{"media", facts.uri(piece.media)},
               {"fingerprint", piece.fingerprint},
               {"first_frame", piece.first_frame},
               {"last_frame", piece.last_frame},
               {"file", piece.file.empty() ? Json() : Json(table.path(piece))},
               {"bytes", piece.bytes},
               {"encoder", piece.encoder},
               {"strips", strips}});
}

LayoutInfo describe_layout(const Dataset& dataset, const std::string& id, bool with_pieces) {
  const std::string text = stored_recipe(dataset, id);
  const Layout recipe = parse_layout(text);
  LayoutInfo info{.id = id,
                  .dataset = dataset.name,
                  .kind = recipe.kind,
                  .summary = describe(recipe),
                  .recipe = text,
                  .revision = dataset.record.tables.at(kLayoutsPrefix + id).revision};
  const LayoutTable table(dataset, id);
  const Media media(dataset);
  MediaFacts facts(media);
  double psnr_sum = 0;
  for (std::int32_t latest = -1; const PieceRow& piece : table.pieces()) {
    info.sources += std::exchange(latest, piece.media) != piece.media ? 1 : 0;
    info.frames += piece.frames;
    info.bytes += piece.bytes;
    add_names(info.encoders, {piece.encoder});
    if (with_pieces) info.pieces.push_back(piece_json(table, piece, facts));
    if (std::isnan(piece.psnr)) continue;
    psnr_sum += piece.psnr * static_cast<double>(piece.frames);
    info.psnr = psnr_sum / static_cast<double>(info.frames);
    info.least_psnr = std::min(info.least_psnr.value_or(INFINITY), piece.least_psnr);
  }
  return info;
}

LayoutInfo describe_embeddings(const Dataset& dataset, const std::string& name) {
  const StoredTable table(dataset, name);
  const std::string model = name.substr(kEmbeddingsPrefix.size());
  const auto& properties = table.manifest().properties;
  const Json recipe{{"kind", "embeddings"},
                    {"model", model},
                    {"recipe", properties.contains("recipe") ? properties.at("recipe") : ""}};
  const Rows rows = table.read_all({"media_id"});
  const auto ids = rows.view<std::int32_t>("media_id");
  LayoutInfo info{.id = name,
                  .dataset = dataset.name,
                  .kind = LayoutKind::kEmbeddings,
                  .summary = "embeddings of " + model,
                  .recipe = dump(recipe),
                  .encoders = {model},
                  .revision = dataset.record.tables.at(name).revision,
                  .sources = std::ssize(std::set(ids.begin(), ids.end())),
                  .frames = table.size()};
  for (const DataFile& file : table.manifest().files) {
    info.bytes += file.parquet.bytes;
    for (const auto& [purpose, companion] : file.companions) info.bytes += companion.bytes;
  }
  return info;
}

}  // namespace

std::vector<LayoutInfo> Snapshot::layouts(const std::string& dataset, bool pieces) const {
  std::vector<LayoutInfo> all;
  for (const std::string& name : dataset.empty() ? datasets() : std::vector{dataset}) {
    const Dataset& own = content_->dataset(name);
    for (const std::string& id : layout_ids(own)) all.push_back(describe_layout(own, id, pieces));
    for (const std::string& table : own.tables_of("embeddings"))
      all.push_back(describe_embeddings(own, table));
  }
  return all;
}

Verification Snapshot::verify_layout(const std::string& dataset, const std::string& id) const {
  // Not through the caches, which would answer for files that have since been damaged.
  Dataset own = content_->dataset(dataset);
  own.repository = std::make_shared<Repository>(open_store(own.repository->location()));
  const std::string name = id.starts_with(kEmbeddingsPrefix) ? id : kLayoutsPrefix + id;
  if (!own.record.tables.contains(name)) stored_recipe(own, id);
  Verification result{.revisions = 1};
  std::mutex mutex;
  const auto attempt = [&](const auto& check) {
    try {
      check();
    } catch (const Error& error) {
      const std::lock_guard lock(mutex);
      result.problems.emplace_back(error.what());
    }
  };
  attempt([&] {
    const StoredTable table(own, name);
    std::vector<std::string> keys;
    for (const DataFile& file : table.manifest().files) {
      keys.push_back(file.parquet.key());
      for (const auto& [purpose, companion] : file.companions) keys.push_back(companion.key());
    }
    ProgressBar progress("checking files", result.files = std::ssize(keys));
    parallel_for(keys.size(), [&](std::size_t i) {
      attempt([&] { own.repository->read_checked(keys[i]); });
      progress.advance();
    });
    const Rows rows = table.read_all({"media_id"});
    const auto ids = rows.view<std::int32_t>("media_id");
    for (const SourceOpener opener(own);
         const std::int32_t media : std::set(ids.begin(), ids.end())) {
      Cancel::check_current();
      ++result.sources;
      attempt([&] { opener.check(media); });
    }
  });
  std::ranges::sort(result.problems);
  return result;
}

}  // namespace frameloom
