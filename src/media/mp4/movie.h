#pragma once

#include <memory>
#include <optional>

#include "frameloom/source.h"
#include "media/track_draft.h"

namespace frameloom::mp4 {

/// Reads a track from an MP4 or QuickTime file's `moov` box alone. Returns nothing for other files
/// and for anything it does not understand: fragments, several edits or sample descriptions, media
/// in other files, rarer codecs and inconsistent tables.
std::optional<TrackDraft> read_track(const std::shared_ptr<const Source>& source,
                                     std::optional<int> stream);

}  // namespace frameloom::mp4
