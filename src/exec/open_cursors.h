// Cursors that were left open for a read that is expected to follow. The oldest are closed once
// they hold about 512 MiB and are more than four, so a miss only costs a restart.
#pragma once

#include <memory>
#include <optional>

#include "decode/cursor.h"
#include "exec/task.h"

namespace frameloom::open_cursors {

/// One that can go on to the task with this decoder, or null.
std::unique_ptr<Cursor> take(const Task& task, std::optional<int> nvdec_device);
void put(std::unique_ptr<Cursor> cursor, const Chain* chain);
void close(const VideoIndex& index);

}  // namespace frameloom::open_cursors
