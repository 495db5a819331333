// From the names that users give columns to the collections that have them.
#pragma once

#include "catalog/tables/stored_table.h"
#include "frameloom/expression.h"

namespace frameloom::catalog {

/// The collections that an expression's columns name, in order. Those under any() and none() count
/// only with `nested`.
ColumnNames collections_in(const Expression& expression, bool nested = true);

/// With each column replaced by what `change` makes of it.
Expression map_columns(const Expression& expression,
                       const std::function<Expression(const Expression&)>& change);

/// Gives every column its collection and its stored spelling. A bare name goes to the first of
/// `preferred` that has it, or else to the one collection that does. Throws std::invalid_argument
/// with the nearest names, or with the choices.
Expression qualify(const Expression& expression, std::span<const Dataset> datasets,
                   const ColumnNames& preferred);

/// The same for the rows of one collection, where a bare name is its own or one of the media.
Expression qualify_within(const Expression& expression, const Dataset& dataset,
                          const std::string& collection);

/// The name of a column, in its own letter case.
std::optional<std::string> stored_spelling(const Dataset& dataset, const std::string& collection,
                                           const std::string& name);

}  // namespace frameloom::catalog
