#pragma once

#include "frameloom/transform.h"

namespace frameloom {

/// A query's transform followed by a first layer's. Both may name the same normalization.
Transform with_steps_of_layer(const Transform& query, Transform layer);

}  // namespace frameloom
