#pragma once

#include <vector>

#include "kernels/sampling_pass.h"

namespace frameloom {

/// The sampling pass for a planar surface in host memory. `scratch` grows as needed.
void sample_highway(const SamplingPass& pass, const Surface& surface, void* frame,
                    std::vector<float>& scratch);

}  // namespace frameloom
