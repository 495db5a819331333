// Transforms as JSON, and as a line for people.
#pragma once

#include <string>

#include "base/json.h"
#include "frameloom/transform.h"

namespace frameloom {

/// Raise it when the same steps and draws would give other pixels.
inline constexpr int kTransformVersion = 1;

Json to_json_value(const Transform& transform);
/// Throws std::invalid_argument or a JSON exception.
Transform transform_from(const Json& json);

std::string describe(const Transform& transform);

}  // namespace frameloom
