#pragma once

#include "catalog/ingest/input.h"
#include "catalog/tables/collections.h"
#include "catalog/tables/media.h"
#include "catalog/tables/table_editor.h"

namespace frameloom::catalog {

/// Gives the columns of located rows the types that their collection has for them, and drops those
/// that the engine fills in itself.
void conform_columns(Rows& rows, const Collection& collection, const Origin& origin,
                     const Media& media);

/// A column that differs from a stored one only in letter case is that one.
void spell_as_stored(Rows& rows, const StoredTable& table);

/// Throws for a row that lacks what each of its collection has.
void require_content(const Rows& rows, const Collection& collection, const Origin& origin);

/// Holds changed rows of a table to the rules for new ones.
TableEditor::Check check_of_changes(const Dataset& dataset, const std::string& table);

/// What outputs are predictions of, by the columns that each has.
Array output_kinds(const Rows& rows);

}  // namespace frameloom::catalog
