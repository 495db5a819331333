// Compares rows that are about to be stored with each other and with those that are.
#pragma once

#include "catalog/ingest/input.h"
#include "catalog/tables/stored_table.h"

namespace frameloom::catalog {

/// The sources of located rows; all of them for rows that have none.
MediaSet media_of(std::span<const Rows> parts);

/// Takes out and returns as many of each row as the table already has, judging by those of the
/// rows' columns that `compared` accepts.
std::vector<Rows> take_stored(std::vector<Rows>& parts, const StoredTable& table,
                              const std::function<bool(const std::string&)>& compared);

/// Whether two rows would have the same key.
bool ids_clash(std::span<const Rows> parts, const StoredTable& table, const ColumnNames& key);

/// One row for each key. Throws if two rows with one key differ.
Rows one_for_each_key(const Rows& rows, const ColumnNames& key, const Origin& origin);

/// Without hints.
Rows storable(Rows rows);

}  // namespace frameloom::catalog
