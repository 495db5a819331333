// Questions about a track that only a decoder can answer.
#pragma once

#include <optional>
#include <vector>

#include "base/cancel.h"
#include "media/video_index.h"

namespace frameloom {

struct DecodeProbe {
  /// The packets that gave a picture, in the order in which the pictures came out.
  std::vector<DecodePos> pictures;
  /// Of the first picture.
  std::optional<SequenceInfo> sequence;
};

/// Decodes the packets from the first keyframe up to `end`, as a player would: stepping over
/// damage.
DecodeProbe probe_by_decoding(const VideoIndex& index, DecodePos end, Cancel& cancel);

/// What libavcodec reads in HEVC parameter sets, with no picture decoded.
std::optional<SequenceInfo> probe_hevc_parameter_sets(const VideoIndex& index, ByteView sets);

}  // namespace frameloom
