#pragma once

#include "base/json.h"
#include "catalog/arrays.h"

namespace frameloom::catalog {

/// Types that JSON lacks become text.
Json json_at(const arrow::Array& array, std::int64_t row);

}  // namespace frameloom::catalog
