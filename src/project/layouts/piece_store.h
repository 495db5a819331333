#pragma once

#include "catalog/tables/layout_table.h"
#include "layout/build/make_piece.h"

namespace frameloom::layouts {

/// Writes the pieces of one layout before any revision names them. A note beside each lets a later
/// call take up the work of one that was stopped. Thread-safe.
class PieceStore {
 public:
  PieceStore(const catalog::Dataset& dataset, std::string id)
      : repository_(*dataset.repository), dataset_(dataset.name), id_(std::move(id)) {}

  /// These take a row that has its source, frames and labels, and fill in the rest.
  bool resume(catalog::PieceRow& row) const;
  void put(catalog::PieceRow& row, const layout::MadePiece& made) const;
  /// Once a revision has the row.
  void forget(const catalog::PieceRow& row) const;

  /// Whether the row's file matches its hash; or at a glance, whether a local one has its size.
  bool is_whole(const catalog::PieceRow& row, bool at_a_glance) const;

 private:
  std::string note_key(const catalog::PieceRow& row) const;

  catalog::Repository& repository_;
  std::string dataset_, id_;
};

}  // namespace frameloom::layouts
