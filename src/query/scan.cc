#include <unordered_map>

#include "base/require.h"
#include "frameloom/query.h"
#include "io/location.h"
#include "media/image/image_index.h"
#include "media/open_index.h"
#include "query/items.h"

namespace frameloom {
namespace {

struct Found {
  Listed file;
  /// Not empty if `file` names a folder of numbered images.
  std::vector<Listed> images;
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
        found.push_back({{folder}, std::move(images)});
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

class Scanned final : public Selector {
 public:
  Scanned(std::vector<Found> found, double image_rate) {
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
      distinct.push_back(std::move(one));
    }
    items_->sources = std::make_shared<Sources>(
        std::move(entries), [all = std::move(distinct), image_rate](std::size_t source) {
          const auto& [file, images] = all[source];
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
