#include <fmt/core.h>

#include <filesystem>
#include <unordered_map>

#include "base/require.h"
#include "frameloom/query.h"
#include "io/location.h"
#include "io/read.h"
#include "media/image/image_index.h"
#include "media/open_index.h"
#include "query/counted.h"
#include "query/items.h"
#include "query/manifest.h"

namespace frameloom {
namespace {

struct Found {
  Listed file;
  /// Not empty if `file` names a folder of numbered images.
  std::vector<Listed> images;
  /// What found those.
  std::string pattern;
};

std::vector<Found> find_all(const std::vector<ScanEntry>& entries, bool sequence) {
  Lister lister;
  std::vector<Found> found;
  for (const ScanEntry& entry : entries) {
    const auto* location = std::get_if<std::string>(&entry);
    if (location == nullptr) {
      found.push_back({{.source = std::get<1>(entry)}});
    } else if (sequence) {
      for (auto& [folder, images] : lister.list_image_folders(*location))
        found.push_back({{folder}, std::move(images), *location});
    } else {
      for (Listed& file : lister.list(*location)) found.push_back({std::move(file)});
    }
  }
  return found;
}

Sources::Entry entry_for(const Found& found) {
  const Listed& file = found.file;
  std::string name = file.source ? file.source->name() : display_name(file.location);
  const bool is_image = found.images.empty() && kind_of(name) == FileKind::kImage;
  return {std::move(name), file.location, is_image,
          file.source ? file.source->remote() : is_url(file.location)};
}

/// It costs no reading, unless the source has no time or tag that moves when it is written.
std::string fingerprint_of(const VideoIndex& index) {
  const Source& source = *index.source;
  std::string evidence = fmt::format("{} {}", source.size(), source.version());
  for (const Packet& packet : std::span(index.packets).last(source.version().empty() ? 1 : 0)) {
    Bytes buffer;
    const std::int64_t offset = std::clamp<std::int64_t>(packet.offset, 0, source.size());
    evidence += text_of(read_range(
        source, {offset, std::min<std::int64_t>({packet.size, source.size() - offset, 1 << 16})},
        buffer));
  }
  return hash_text(evidence);
}

/// Without credentials, and from any working folder.
std::string public_location(const std::string& location, const std::filesystem::path& folder) {
  return is_url(location) ? display_name(location) : (folder / location).string();
}

class Scanned final : public Selector {
 public:
  /// `names` replace those that the sources would have.
  Scanned(std::vector<Found> found, double image_rate, const std::vector<std::string>& names = {}) {
    std::unordered_map<std::string, std::size_t> by_location;
    std::unordered_map<const Source*, std::size_t> by_source;
    std::vector<Found> distinct;
    std::vector<Sources::Entry> entries;
    for (Found& one : found) {
      const Listed& file = one.file;
      std::size_t source = distinct.size();
      if (file.location.empty() && file.source) {
        source = by_source.try_emplace(file.source.get(), source).first->second;
      } else if (one.images.empty()) {  // Two globs may pick different images of one folder.
        source = by_location.try_emplace(file.location, source).first->second;
      }
      items_->all.push_back({items_->size(), static_cast<std::int32_t>(source)});
      if (source < distinct.size()) continue;
      entries.push_back(entry_for(one));
      if (!names.empty()) entries.back().name = names[items_->size() - 1];
      distinct.push_back(std::move(one));
    }
    const auto all = std::make_shared<const std::vector<Found>>(std::move(distinct));
    items_->query = {{"summary", "a scan of " + counted(std::ssize(*all), "source")}};
    std::error_code gone;
    items_->describe = [all, image_rate, items = items_.get(),
                        folder = std::filesystem::current_path(gone)](
                           std::size_t item, const VideoIndex& index, Json& json) {
      const Found& own = (*all)[items->all[item].source];
      json["location"] =
          own.file.location.empty() ? Json() : Json(public_location(own.file.location, folder));
      if (!own.images.empty())
        json["sequence"] = {{"pattern", public_location(own.pattern, folder)}, {"fps", image_rate}};
      json["fingerprint"] = fingerprint_of(index);
    };
    items_->sources =
        std::make_shared<Sources>(std::move(entries), [all, image_rate](std::size_t source) {
          const auto& [file, images, pattern] = (*all)[source];
          return images.empty() ? open_index(file.open(), std::nullopt, Cancel::current())
                                : index_images(join_images(file.location, images), image_rate);
        });
  }

  std::shared_ptr<const Items> items(const Sampling&) const override { return items_; }
  std::optional<std::size_t> known_size() const override { return items_->size(); }

 private:
  std::shared_ptr<Items> items_ = std::make_shared<Items>();
};

}  // namespace

std::shared_ptr<const Items> scanned_items(const Json& manifest, const ReplayOptions& options) {
  Lister lister;
  std::vector<Found> found;
  std::vector<std::string> names;
  double image_rate = kDefaultImageRate;
  for (const Json& sample : manifest.at("samples")) {
    const std::string& name = names.emplace_back(sample.at("media"));
    const auto given = options.sources.find(name);
    if (given == options.sources.end() && sample.at("location").is_null())
      throw IoError(name, "it came as bytes or a file object; give it again in sources=");
    const ScanEntry entry = given == options.sources.end()
                                ? ScanEntry(sample["location"].get<std::string>())
                                : given->second;
    if (!sample.contains("sequence")) {
      found.push_back({entry.index() == 0 ? lister.resolve(std::get<0>(entry))
                                          : Listed{.source = std::get<1>(entry)}});
      continue;
    }
    image_rate = sample["sequence"].at("fps");
    const std::string pattern = given == options.sources.end()
                                    ? sample["sequence"].at("pattern").get<std::string>()
                                    : std::get<0>(entry);
    auto folders = lister.list_image_folders(pattern);
    const auto own = folders.size() == 1 ? folders.begin() : folders.find(std::get<0>(entry));
    if (own == folders.end()) throw NotFound(name, "its images are gone");
    found.push_back({{own->first}, own->second, pattern});
  }
  return Scanned(std::move(found), image_rate, names).items({});
}

Query scan(const std::vector<ScanEntry>& entries, const ScanOptions& options) {
  require(options.sequence || !options.fps, "fps= needs sequence=True");
  Cancel cancel(options.interrupt);
  const Cancel::Scope scope(cancel);
  return Query(std::make_shared<Scanned>(find_all(entries, options.sequence),
                                         options.fps.value_or(kDefaultImageRate)));
}

Query scan(const std::vector<std::string>& locations, const ScanOptions& options) {
  return scan(std::vector<ScanEntry>(locations.begin(), locations.end()), options);
}

Query scan(const std::string& location, const ScanOptions& options) {
  return scan(std::vector<ScanEntry>{location}, options);
}

}  // namespace frameloom
