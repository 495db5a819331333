#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "io/block_reader.h"

namespace frameloom::matroska {

struct Block {
  ByteRange payload;
  /// In the file's ticks.
  std::int64_t time = 0;
  std::optional<std::int64_t> duration;
};

struct Track {
  /// Where the data of any one of its blocks starts.
  std::int64_t example = 0;
  /// Of the whole file.
  std::int64_t track_count = 0;
};

/// Gives `take` the track's blocks in order, several times faster than libavformat does. Returns
/// false once `take` does, or at anything but a plain, whole file, such as laced frames or damage.
/// Throws MediaError for a block that has lost its id, which libavformat would leave out.
bool walk_blocks(const Source& source, BlockReader& file, Track track,
                 const std::function<bool(const Block&)>& take);

}  // namespace frameloom::matroska
