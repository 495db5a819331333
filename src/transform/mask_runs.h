// Masks as COCO defines them: the lengths of runs down one column after another, which lie outside
// and inside in turn.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frameloom/geometry.h"

namespace frameloom {

using MaskRuns = std::vector<std::int64_t>;

/// No corner of a polygon may be further from the origin, which bounds the work of tracing it.
inline constexpr double kMaxCoordinate = 1e6;

std::string encode_runs(const MaskRuns& runs);
/// Throws std::invalid_argument unless the runs cover exactly this size.
MaskRuns decode_runs(std::string_view text, Size size);
/// From pixels in row order.
MaskRuns runs_of(std::span<const std::uint8_t> pixels, Size size);

}  // namespace frameloom
