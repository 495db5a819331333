// A condition across collections, as alternatives whose parts each concern one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frameloom/expression.h"

namespace frameloom::catalog {

/// All of its parts must hold.
struct Clause {
  /// By collection: what one of its rows must meet. Each may also name columns of the media.
  std::map<std::string, Expression> rows;
  /// The conditions under any() and none().
  std::vector<Expression> present;
  std::vector<Expression> absent;

  /// Removes the condition on a collection, and returns it.
  std::optional<Expression> take(const std::string& collection);
};

/// Whether a row of `collection` can be tested by itself, with the columns of its source.
bool stands_alone(const Expression& expression, const std::string& collection);

/// One of the clauses must hold. Every column must name its collection.
std::vector<Clause> clauses_of(const Expression& condition);

}  // namespace frameloom::catalog
