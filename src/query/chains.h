#pragma once

#include "query/batch_planner.h"

namespace frameloom {

/// Whether a pass occupies its decoders. Idle ones repeat pictures at no cost.
enum class Decoders : std::uint8_t { kBusy, kIdle };

/// Lets each task of `batch` that continues one of `before` take over its decoder.
void chain(PlannedBatch& before, PlannedBatch& batch, Decoders decoders);

/// Lets calls of Loader::take that go forward through a video hand on their decoder, as an epoch's
/// batches do. A process leaves only the latest open, and none for samples in random order.
void chain_to_latest_take(PlannedBatch& batch, bool ascending);

}  // namespace frameloom
