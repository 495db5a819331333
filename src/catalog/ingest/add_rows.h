#pragma once

#include "catalog/draft.h"
#include "catalog/ingest/input.h"
#include "frameloom/project_options.h"

namespace frameloom::catalog {

enum class Adding : std::uint8_t {
  kAll,      ///< Every row is added, or in a collection that upserts, merged.
  kNew,      ///< The same, but not rows that are already there.
  kChanges,  ///< Each row changes the stored one with its key, in the columns that it has.
};

/// Checks all of the inputs, and then stores them. Relative names of media may lie in `folder`.
void add_rows(Draft& draft, Dataset& dataset, std::vector<Input> inputs, const RowOptions& options,
              Adding adding, const std::string& folder = {});

/// Merges rows whose keys are distinct into a collection that upserts.
void upsert(Draft& draft, Dataset& dataset, const std::string& collection, const Rows& rows);

/// The model of embeddings that name none.
inline const std::string kDefaultModel = "default";

}  // namespace frameloom::catalog
