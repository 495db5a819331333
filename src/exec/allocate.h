#pragma once

#include "base/host_memory.h"
#include "frameloom/tensor.h"

namespace frameloom {

/// From `allocator`, or else from the engine's own memory. The content is undefined.
Tensor allocate(TensorSpec spec, const Allocator& allocator, const BlockRecycler& host = {});

}  // namespace frameloom
