#pragma once

#include "base/cancel.h"
#include "media/track_draft.h"

namespace frameloom {

/// Numbers the draft's frames and moves its times to start at 0. Timestamps decide the order where
/// they can be trusted; otherwise the whole track is decoded once.
void order_frames(TrackDraft& draft, const SequenceInfo& sequence, Cancel& cancel);

}  // namespace frameloom
