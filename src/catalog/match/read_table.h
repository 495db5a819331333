#pragma once

#include "catalog/tables/media.h"
#include "frameloom/expression.h"

namespace frameloom::catalog {

/// The rows of a collection that meet a condition, in the order in which they were added. With no
/// columns, all that are visible. Names need not be qualified.
Table read_table(const Media& media, const std::string& collection, ColumnNames columns,
                 const std::optional<Expression>& where);

}  // namespace frameloom::catalog
