// Conditions on the frames collection, of whose rows only some are stored.
#pragma once

#include "catalog/match/frame_set.h"
#include "frameloom/expression.h"

namespace frameloom::catalog {

/// These sets have media ids as their subjects.
FrameSet all_frames(const Media& media, const MediaSet& wanted);
/// Those of `candidates`, or without them of the wanted media, that meet the condition.
FrameSet frames_meeting(const Media& media, const Expression& condition, const MediaSet& wanted,
                        const std::optional<FrameSet>& candidates);

/// To and from rows with media_id and frame.
Rows frame_rows(const FrameSet& frames);
FrameSet frames_of(const Rows& rows);

}  // namespace frameloom::catalog
