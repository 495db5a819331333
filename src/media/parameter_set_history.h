#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "media/video_index.h"

namespace frameloom {

/// Follows the parameter sets of an H.264 or HEVC stream, so that decoding can start at a keyframe
/// that does not repeat them.
class ParameterSetHistory {
 public:
  /// Starts from the index's first entry, and adds one for each new state.
  explicit ParameterSetHistory(VideoIndex& index);

  /// Takes in the parameter sets among `units`.
  void update(std::span<const ByteView> units);
  void update(ByteView with_start_codes);
  /// The entry of VideoIndex::parameter_sets for the present state.
  std::uint16_t current();
  /// The entry for any state, such as a palette.
  std::uint16_t entry_for(Bytes state);

 private:
  VideoIndex& index_;
  /// In the order in which a decoder must get them.
  std::vector<Bytes> units_;
  std::map<Bytes, std::uint16_t> entries_;
};

}  // namespace frameloom
