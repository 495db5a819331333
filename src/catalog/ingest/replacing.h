// What replace=True deletes.
#pragma once

#include "catalog/draft.h"
#include "catalog/ingest/input.h"
#include "frameloom/project_options.h"

namespace frameloom::catalog {

/// What the rows' sources have in the tables that the rows go to.
void clear_replaced(Draft& draft, Dataset& dataset, const Bound& bound);

/// An input with no rows replaces what the sources of the others have, or else the `given` one.
void clear_emptied(Draft& draft, Dataset& dataset, const std::vector<Input>& inputs,
                   const RowOptions& options, std::int32_t given);

}  // namespace frameloom::catalog
