#pragma once

#include <span>
#include <vector>

#include "media/video_index.h"

namespace frameloom::mp4 {

/// What the first 256 bytes of each of these H.264 or HEVC samples show, read side by side.
std::vector<PacketInfo> inspect_heads(const VideoIndex& index, std::span<const Packet> packets);

/// Looks at the first bytes of up to three H.264 or HEVC keyframes for two things that the tables
/// do not show: sync samples that are no entry points, and parameter sets that travel in the stream
/// without being repeated at each keyframe. With either, only a scan gives a good index.
bool keyframes_stand_alone(const VideoIndex& index);

}  // namespace frameloom::mp4
