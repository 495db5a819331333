#pragma once

#include <cstdint>
#include <span>

#include "media/track_draft.h"

namespace frameloom {

/// A packet's timing as libavformat reports it; either time may be AV_NOPTS_VALUE.
struct PacketStamp {
  std::int64_t pts = 0;
  std::int64_t dts = 0;
  std::int64_t duration = 0;
  bool corrupt = false;
};

/// Gives every packet of the draft a time, filling gaps from `frame_rate`. If the clock
/// `may_restart`, as in joined transport streams, the parts are put end to end.
void assign_packet_times(std::span<PacketStamp> stamps, AVRational frame_rate, bool may_restart,
                         TrackDraft& draft);

}  // namespace frameloom
