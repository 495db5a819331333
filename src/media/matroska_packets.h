#pragma once

#include <functional>

#include "base/cancel.h"
#include "media/libav/demuxer.h"
#include "media/track_draft.h"

namespace frameloom::matroska {

/// Reads the track's blocks, if that gives the first packets just as libavformat does. Those show
/// what the header does to all of them: a delay, a usual duration, or stripped bytes. `add` gets
/// each packet and its offset, and appends it to `index`. After false, the demuxer and the index
/// are spoiled.
bool walk_packets(libav::Demuxer& demuxer, const VideoIndex& index, Cancel& cancel,
                  const std::function<void(const AVPacket&, std::int64_t)>& add);

}  // namespace frameloom::matroska
