#pragma once

#include <memory>
#include <optional>

#include "base/cancel.h"
#include "media/video_index.h"

namespace frameloom {

/// Builds the exact index of a video track, by the cheapest way that the file allows.
std::shared_ptr<const VideoIndex> open_index(const std::shared_ptr<const Source>& source,
                                             std::optional<int> stream, Cancel& cancel);

/// How many sources are best opened side by side.
int threads_for_opening(bool remote);

}  // namespace frameloom
