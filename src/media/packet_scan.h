#pragma once

#include <memory>
#include <optional>

#include "base/cancel.h"
#include "frameloom/source.h"
#include "media/track_draft.h"

namespace frameloom {

/// Reads every packet of a track once, through libavformat, without decoding.
TrackDraft scan_packets(const std::shared_ptr<const Source>& source, std::optional<int> stream,
                        Cancel& cancel);

}  // namespace frameloom
