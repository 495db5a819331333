#pragma once

#include <cstdint>

#include "io/block_reader.h"

namespace frameloom {

/// Whether an AVI, ASF, Ogg or Y4M file says that it goes on past its end. libavformat reads such a
/// file as a shorter one without a word. `payload_end` is where its last video packet ends.
bool ends_early(BlockReader& file, std::int64_t size, std::int64_t payload_end);

}  // namespace frameloom
