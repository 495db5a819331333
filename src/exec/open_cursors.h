// Cursors that were left open for a read that is expected to follow. The oldest are closed once
// they hold about 512 MiB, so a miss only costs a restart.
#pragma once

#include <memory>
#include <optional>

#include "decode/cursor.h"

namespace frameloom::open_cursors {

/// One that can go on to `run` with this decoder, or null.
std::unique_ptr<Cursor> take(const Run& run, std::optional<int> nvdec_device);
void put(std::unique_ptr<Cursor> cursor);
void close(const VideoIndex& index);

}  // namespace frameloom::open_cursors
