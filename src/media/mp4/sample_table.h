#pragma once

#include "media/mp4/boxes.h"
#include "media/track_draft.h"

namespace frameloom::mp4 {

/// Fills the draft's packets, in media time, and its last duration from an `stbl` box.
void read_sample_table(const Box& table, TrackDraft& draft);

}  // namespace frameloom::mp4
