// What queries need of the parts that rest on Arrow. Implemented in src/project, or by
// src/no_arrow.
#pragma once

#include "base/json.h"
#include "frameloom/query.h"
#include "query/items.h"

namespace frameloom {

/// The items that a manifest's batch was taken from.
std::shared_ptr<const Items> project_items(const Json& manifest, const Sampling& sampling,
                                           const ReplayOptions& options);

Expression parse_condition(const std::string& text);
std::string text_of_condition(const Expression& condition);
/// The values of its first column, with "" for null.
std::vector<std::string> texts_of(const Table& table);

}  // namespace frameloom
