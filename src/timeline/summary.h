#pragma once

#include <string>

#include "base/json.h"
#include "base/tracing.h"

namespace frameloom::tracing {

/// docs/timeline.md lists the fields.
Json summarize(const Recording& recording);
std::string summary_text(const Json& summary);

}  // namespace frameloom::tracing
