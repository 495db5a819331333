#pragma once

#include "catalog/draft.h"

namespace frameloom::catalog {

/// The collections whose stored rows differ. Only files that the two do not share are read.
std::vector<Difference> differences(const Draft& before, const Draft& after, bool with_rows);

}  // namespace frameloom::catalog
