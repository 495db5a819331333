#pragma once

#include "cli/image.h"

namespace frameloom::cli {

/// A cartoon street with moving traffic, `seconds` into the scene that `seed` picks.
Image draw_street(std::uint64_t seed, double seconds);

}  // namespace frameloom::cli
