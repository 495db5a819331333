// What a project keeps in order to open a source again: a row of the table of indexes.
#pragma once

#include <mutex>

#include "catalog/sources/fingerprint.h"
#include "catalog/tables/collections.h"
#include "catalog/tables/media.h"
#include "io/image_sequence.h"

namespace frameloom::catalog {

struct StoredSource {
  Fingerprint fingerprint;
  /// Of a video; empty for images.
  std::string index;
  /// The rate, names and sizes of a sequence's images; empty for anything else.
  std::string images;

  static Rows to_rows(std::span<const StoredSource> sources, const Array& ids);
  static std::string encode_images(const ImageSequence& sequence, double fps);
  /// The file names of a sequence, in the order of its frames.
  std::vector<std::string> image_names() const;
};

/// Opens a dataset's sources. Thread-safe.
class SourceOpener {
 public:
  explicit SourceOpener(const Dataset& dataset) : media_(dataset), table_(dataset, kIndexTable) {}

  /// Throws IoError if the source is gone or has changed, unless a later revision knows where it
  /// has moved.
  std::shared_ptr<const VideoIndex> open(std::int32_t id) const;
  StoredSource stored(std::int32_t id) const;
  /// The stored form of a source that is now at `uri`. Throws unless it is the same there.
  StoredSource moved(std::int32_t id, const std::string& uri) const;
  /// Throws unless it is at its URI, unchanged as far as can be known.
  void check(std::int32_t id) const;

 private:
  struct Found {
    ImageSequence pieces;
    double fps = 0;
  };
  Found find(const std::string& uri, const StoredSource& stored) const;
  std::shared_ptr<const VideoIndex> open_here(std::int32_t id) const;
  std::string uri(std::int32_t id) const;

  const Media media_;
  const StoredTable table_;
  mutable std::mutex mutex_;
  mutable Lister lister_;
  mutable std::shared_ptr<const SourceOpener> latest_;
};

}  // namespace frameloom::catalog
