// A batch's account of itself. docs/manifests.md specifies it.
#pragma once

#include "base/json.h"
#include "frameloom/query.h"
#include "query/items.h"

namespace frameloom {

inline constexpr int kManifestFormat = 1;
/// For batches with samples from layouts, which a reader of format 1 would take from the sources.
inline constexpr int kManifestFormatWithLayouts = 2;

/// Without its lists, which the frames of each sample make needless.
Json sampling_json(const Sampling& sampling);

/// An item for each of the samples of a manifest that has no project.
std::shared_ptr<const Items> scanned_items(const Json& manifest, const ReplayOptions& options);

}  // namespace frameloom
