#pragma once

#include "frameloom/layout.h"

namespace frameloom::layout {

/// Checks a recipe, and fills in the defaults of its kind. Throws std::invalid_argument.
Layout settled(Layout recipe);

/// Whether its pictures go through an encoder.
inline bool is_coded(const Layout& recipe) { return recipe.kind < LayoutKind::kShards; }

/// Without the steps that choose frames and leave their pixels alone.
std::vector<Step> steps_in_space(const Transform& transform);

}  // namespace frameloom::layout
