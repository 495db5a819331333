#pragma once

#include "query/loader_state.h"

namespace frameloom {

/// A self-contained page about a plan. It decodes these samples of one source, to show their real
/// cost.
std::string plan_page(const Explanation& plan, const LoaderState& state,
                      const std::vector<FixedSample>& samples);

}  // namespace frameloom
