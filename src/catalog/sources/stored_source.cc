#include "catalog/sources/stored_source.h"

#include <fmt/core.h>

#include <bit>

#include "base/varint.h"
#include "frameloom/error.h"
#include "io/location.h"
#include "media/image/image_index.h"
#include "media/index_codec.h"
#include "media/open_index.h"

namespace frameloom::catalog {
namespace {

const ColumnNames kFields{"sampled", "whole", "identity", "version", "index", "images"};

template <class Stored>
auto fields_of(Stored& source) {
  auto& print = source.fingerprint;
  return std::array{&print.sampled, &print.whole,  &print.identity,
                    &print.version, &source.index, &source.images};
}

/// Returns the rate.
double for_each_image(std::string_view encoded,
                      const std::function<void(std::string_view, std::int64_t)>& visit) {
  VarintReader reader(encoded);
  const auto fps = std::bit_cast<double>(reader.number());
  while (!reader.done()) {
    const std::string_view name = reader.text();
    visit(name, reader.number());
  }
  return fps;
}

}  // namespace

Rows StoredSource::to_rows(std::span<const StoredSource> sources, const Array& ids) {
  Rows rows(std::ssize(sources));
  rows.set("media_id", ids);
  for (std::size_t field = 0; field < kFields.size(); ++field) {
    std::vector<std::string> texts;
    for (const StoredSource& source : sources) texts.push_back(*fields_of(source)[field]);
    rows.set(kFields[field], strings_of(texts, arrow::binary()));
  }
  return rows;
}

std::string StoredSource::encode_images(const ImageSequence& sequence, double fps) {
  VarintWriter writer;
  writer.number(std::bit_cast<std::int64_t>(fps));
  for (std::size_t i = 0; i < sequence.names.size(); ++i) {
    writer.text(sequence.names[i].substr(sequence.names[i].rfind('/') + 1));
    writer.number(sequence.images[i].size);
  }
  return std::move(writer.bytes);
}

std::vector<std::string> StoredSource::image_names() const {
  std::vector<std::string> names;
  if (!images.empty())
    for_each_image(images, [&](std::string_view name, std::int64_t) { names.emplace_back(name); });
  return names;
}

std::string SourceOpener::uri(std::int32_t id) const {
  return std::string(MediaFacts(media_).uri(id));
}

StoredSource SourceOpener::stored(std::int32_t id) const {
  const Repository& repository = *media_.dataset().repository;
  const std::vector<DataFile>& files = table_.manifest().files;
  const auto file = std::ranges::lower_bound(files, id, {}, &DataFile::last_media);
  // Each with its last media id.
  using Parts = std::vector<std::pair<std::int64_t, Part>>;
  const auto parts = repository.cached<Parts>(file->parquet.name + " parts", [&] {
    Parts all;
    for (const Part& part : table_.parts_of_file(file - files.begin()))
      all.emplace_back(
          std::get<std::int64_t>(part.opened->bounds(part.group, "media_id").value().second), part);
    return std::pair(all, all.size() * sizeof all[0]);
  });
  Part part = std::ranges::lower_bound(*parts, id, {}, &Parts::value_type::first)->second;
  part.file = file - files.begin();  // The cached one may be of another revision.
  const std::string key = fmt::format("{} {}", file->parquet.name, part.group);
  const auto rows = repository.cached<Rows>(key, [&] {
    ColumnNames columns = kFields;
    columns.emplace_back("media_id");
    const Rows read = table_.read(part, columns);
    return std::pair(read, read.bytes());
  });
  const auto ids = rows->view<std::int32_t>("media_id");
  const std::int64_t row = std::ranges::lower_bound(ids, id) - ids.begin();
  StoredSource source;
  for (std::size_t field = 0; field < kFields.size(); ++field)
    *fields_of(source)[field] = text_at(*(*rows)[kFields[field]], row);
  return source;
}

SourceOpener::Found SourceOpener::find(const std::string& uri, const StoredSource& stored) const {
  const auto resolve = [&](const std::string& location) {
    const std::lock_guard lock(mutex_);
    return lister_.resolve(location);
  };
  if (stored.images.empty()) return {{resolve(uri).open()}};
  std::vector<Listed> images;
  const double fps = for_each_image(stored.images, [&](std::string_view name, std::int64_t size) {
    images.push_back(resolve(fmt::format("{}/{}", uri, name)));
    // Each read of a remote image checks its size, which saves a request for each now.
    if (is_url(uri)) images.back().size = size;
  });
  return {join_images(uri, std::move(images)), fps};
}

std::shared_ptr<const VideoIndex> SourceOpener::open_here(std::int32_t id) const {
  const StoredSource known = stored(id);
  auto [pieces, fps] = find(uri(id), known);
  known.fingerprint.check(*pieces.source, pieces.images);
  if (!known.images.empty()) return index_images(std::move(pieces), fps);
  if (auto index = known.index.empty() ? nullptr : decode_index(known.index, pieces.source))
    return index;
  auto index = open_index(pieces.source, std::nullopt, Cancel::current());
  MediaFacts facts(media_);
  if (index->frame_count() != facts.frames(id) || index->shown_size() != facts.size(id))
    throw MediaError(index->name(), "it no longer gives the frames that it gave when it was added");
  return index;
}

std::shared_ptr<const VideoIndex> SourceOpener::open(std::int32_t id) const {
  try {
    return open_here(id);
  } catch (const IoError&) {
    std::unique_lock lock(mutex_);
    const Dataset& own = media_.dataset();
    const auto has_deleted_it = [&](const Ancestor& one) {
      const RevisionPointer revision = own.repository->revision(one.hash);
      const auto found = revision->datasets.find(own.name);
      return found != revision->datasets.end() && id < found->second.next_media_id &&
             Media({own.repository, own.name, found->second}).row(id) < 0;
    };
    const RevisionPointer head =
        own.repository->newest_except(own.repository->head().revision, has_deleted_it);
    if (head && head->datasets.contains(own.name)) {
      const Dataset now{own.repository, own.name, head->datasets.at(own.name)};
      const auto key = [](const Dataset& dataset) { return dataset.cache_key("", {kIndexTable}); };
      if (key(now) != key((latest_ ? latest_->media_ : media_).dataset()))
        latest_ = std::make_shared<SourceOpener>(now);
    }
    const auto latest = latest_;
    lock.unlock();
    if (latest && latest->media_.row(id) >= 0 &&
        latest->stored(id).fingerprint.sampled == stored(id).fingerprint.sampled) {
      return latest->open_here(id);
    }
    throw;
  }
}

StoredSource SourceOpener::moved(std::int32_t id, const std::string& uri) const {
  StoredSource known = stored(id);
  const ImageSequence pieces = find(uri, known).pieces;
  known.fingerprint.check(*pieces.source, pieces.images, true);

  const bool sampled_only = known.fingerprint.whole.empty() && !known.index.empty();
  if (const auto before = sampled_only ? decode_index(known.index, pieces.source) : nullptr) {
    const auto now = open_index(pieces.source, std::nullopt, Cancel::current());
    if (!std::ranges::equal(before->packets, now->packets, {}, &Packet::size, &Packet::size))
      throw IoError(uri, "the source changed after it was added to the project");
  }
  known.fingerprint = Fingerprint::of(*pieces.source, pieces.images);
  return known;
}

void SourceOpener::check(std::int32_t id) const {
  const StoredSource known = stored(id);
  const ImageSequence pieces = find(uri(id), known).pieces;
  known.fingerprint.check(*pieces.source, pieces.images);
}

}  // namespace frameloom::catalog
