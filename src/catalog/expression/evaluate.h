// Expressions on rows. Every column in them must name its collection.
#pragma once

#include <functional>
#include <optional>

#include "catalog/rows.h"
#include "frameloom/expression.h"

namespace frameloom::catalog {

class Media;

/// The columns of one collection that it names.
ColumnNames columns_of(const Expression& expression, const std::string& collection);

/// One value for each of `rows`, which belong to `collection` and have media_id if the expression
/// names columns of the media. Null follows SQL's rules.
Array evaluate(const Expression& expression, const Rows& rows, const std::string& collection,
               const Media& media);
Positions rows_meeting(const Expression& condition, const Rows& rows, const std::string& collection,
                       const Media& media);

/// The least and greatest value of a column, where they are known.
using Bounds = std::optional<std::pair<Value, Value>>;
/// False only if no row within the bounds can meet the condition.
bool may_hold(const Expression& condition,
              const std::function<Bounds(const Expression& column)>& bounds);

}  // namespace frameloom::catalog
