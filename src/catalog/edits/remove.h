#pragma once

#include "catalog/draft.h"

namespace frameloom::catalog {

/// Deletes the rows that meet a qualified condition, and what cannot be without them: all that a
/// source has, a track's objects, and a caption's embeddings. Frames stay labelled.
void remove_rows(Draft& draft, Dataset& dataset, const std::string& collection,
                 const Expression& condition);

/// Deletes one table's rows of these media. With `columns`, only those whose hash_rows() over them
/// is among `hashes`, which ascend.
void remove_from_table(Draft& draft, Dataset& dataset, const std::string& table,
                       const MediaSet& media, const ColumnNames& columns = {},
                       const std::vector<std::uint64_t>& hashes = {});

/// The positions of the rows that remove_from_table() would delete.
Positions rows_with(const StoredTable& table, const MediaSet& media, const ColumnNames& columns,
                    const std::vector<std::uint64_t>& hashes);

/// Deletes the embeddings of the captions at these positions.
void forget_caption_embeddings(Draft& draft, Dataset& dataset, const Positions& captions);

/// Ties an embedding to the caption that it is of.
inline constexpr const char* kCaptionColumn = "caption_id";

std::vector<std::uint64_t> sorted_hashes(const Rows& rows);

}  // namespace frameloom::catalog
