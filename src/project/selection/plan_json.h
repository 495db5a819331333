#pragma once

#include "base/json.h"
#include "project/selection/plan.h"

namespace frameloom::selection {

/// As a manifest has it: all that makes the same items again, and a `summary` for people.
Json plan_json(const Plan& given, const std::string& items);

}  // namespace frameloom::selection
