#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "frameloom/geometry.h"

namespace frameloom {

/// The cause of a ShapeError for `frames` that do not have their tensor's size. `sized_by` is the
/// source that gave the tensor that size, if it is known.
inline std::string size_mismatch(std::string_view frames, Size own, Size others,
                                 const std::string& sized_by = {}) {
  return fmt::format("{} would be {}x{} {} {}x{}{}; resize=(height, width) gives them one size",
                     frames, own.height, own.width,
                     sized_by.empty() ? "among frames of" : "in a batch with", others.height,
                     others.width, sized_by.empty() ? "" : " from " + sized_by);
}

}  // namespace frameloom
