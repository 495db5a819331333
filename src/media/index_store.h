// Indexes that took a scan, in the disk cache.
#pragma once

#include <memory>
#include <optional>

#include "media/video_index.h"

namespace frameloom {

/// Null on a miss.
std::shared_ptr<const VideoIndex> load_index(const std::shared_ptr<const Source>& source,
                                             std::optional<int> stream);
void store_index(const VideoIndex& index, std::optional<int> stream);

}  // namespace frameloom
