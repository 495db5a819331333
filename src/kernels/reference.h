#pragma once

#include <vector>

#include "kernels/sampling_pass.h"

namespace frameloom {

/// The definition of the sampling pass, written to be read. Returns one frame in the pass's layout,
/// before rounding to its dtype. The surface is in host memory.
std::vector<float> sample_reference(const SamplingPass& pass, const Surface& surface);

}  // namespace frameloom
