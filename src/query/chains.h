#pragma once

#include "query/batch_planner.h"

namespace frameloom {

/// Lets each task of `batch` that continues one of `before` take over its decoder.
void chain(PlannedBatch& before, PlannedBatch& batch);

/// Lets calls of Loader::take that go forward through a video hand on their decoder, as an epoch's
/// batches do. A process leaves only the latest open, and none for samples in random order.
void chain_to_latest_take(PlannedBatch& batch, bool ascending);

}  // namespace frameloom
