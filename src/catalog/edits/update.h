#pragma once

#include "catalog/draft.h"

namespace frameloom::catalog {

/// Sets columns, which may be new, in the rows that meet a condition. The values may name columns
/// of the collection and of the media. A track's label also becomes that of its objects. All
/// expressions must be qualified.
void update_rows(Draft& draft, Dataset& dataset, const std::string& collection,
                 const std::optional<Expression>& condition,
                 const std::map<std::string, Expression>& values);

/// Deletes the embeddings of the captions whose text these rows, with their keys, would change.
void forget_stale_embeddings(Draft& draft, Dataset& dataset, const Rows& captions);

/// Gives the objects of tracks the labels that these rows, with the tracks' keys, have.
void relabel_objects(Draft& draft, Dataset& dataset, const Rows& tracks);

}  // namespace frameloom::catalog
