// The data model: the collections of a dataset, and the columns that each starts with.
#pragma once

#include <span>

#include "catalog/rows.h"

namespace frameloom::catalog {

enum class Role : std::uint8_t {
  kFixed,    ///< Set when its row is added, and never changed.
  kTyped,    ///< May be changed, within its type.
  kOpen,     ///< Takes the type of its first values, as users' own columns do.
  kDerived,  ///< Computed when read.
  kHidden,   ///< The engine's own.
};

struct ColumnSpec {
  std::string name;
  Type type;
  Role role;
};

struct Collection {
  std::string name;
  std::vector<ColumnSpec> columns;
  /// What identifies a row.
  ColumnNames key;
  /// A row with a known key changes the stored one, instead of being added.
  bool upserts = false;

  /// Null for a user's own column.
  const ColumnSpec* find(std::string_view column) const;
  bool has(std::string_view column) const { return find(column) != nullptr; }
  bool is(std::string_view column, Role role) const {
    return has(column) && find(column)->role == role;
  }
};

std::span<const Collection> collections();
/// Ignores letter case. Throws std::invalid_argument with the nearest names.
const Collection& collection_named(std::string_view name);

/// The collections whose rows are objects in a frame, and may form tracks.
inline const ColumnNames kObjectCollections{"boxes", "masks", "keypoints"};
inline bool holds_objects(std::string_view collection) {
  return has_name(kObjectCollections, collection);
}

/// Each model's embeddings are a table of their own, under this prefix.
inline const std::string kEmbeddingsPrefix = "embeddings/";
/// The stored index of each source, in a table that no query sees.
inline const std::string kIndexTable = "indexes";
inline std::string collection_of_table(const std::string& table) {
  return table.substr(0, table.find('/'));
}

}  // namespace frameloom::catalog
