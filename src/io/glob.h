#pragma once

#include <string>
#include <vector>

#include "io/listing.h"

namespace frameloom {

bool has_wildcard(std::string_view text);

/// The files or objects under `folder` that match `pattern`, sorted. As in a shell, wildcards pass
/// over hidden names, and `**` spans folders, following the links that make no loop.
std::vector<Listed> glob(const std::string& folder, const std::string& pattern);

}  // namespace frameloom
