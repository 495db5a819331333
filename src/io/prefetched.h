#pragma once

#include <memory>
#include <span>

#include "base/units.h"
#include "frameloom/source.h"

namespace frameloom {

/// Reads `ranges` now, side by side, and returns `source` with those bytes served from memory.
std::shared_ptr<const Source> prefetched(std::shared_ptr<const Source> source,
                                         std::span<const ByteRange> ranges);

}  // namespace frameloom
