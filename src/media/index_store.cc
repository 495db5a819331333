#include "media/index_store.h"

#include <fmt/core.h>

#include "io/disk_cache.h"
#include "media/index_codec.h"
#include "media/libav/libav.h"

namespace frameloom {
namespace {

std::string key_for(const std::string& identity, std::optional<int> stream) {
  return fmt::format("encoded index {} {}\n{}", av_version_info(), stream.value_or(-1), identity);
}

}  // namespace

std::shared_ptr<const VideoIndex> load_index(const std::shared_ptr<const Source>& source,
                                             std::optional<int> stream) {
  const std::string identity = source->identity();
  const auto entry = identity.empty() ? std::nullopt : disk_cache::get(key_for(identity, stream));
  return entry ? decode_index(text_of(*entry), source) : nullptr;
}

void store_index(const VideoIndex& index, std::optional<int> stream) {
  const std::string identity = index.source->identity();
  if (identity.empty()) return;
  const std::string encoded = encode_index(index);
  disk_cache::put(key_for(identity, stream), Bytes(encoded.begin(), encoded.end()));
}

}  // namespace frameloom
