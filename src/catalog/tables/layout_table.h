// A layout is a table with a row for each of its pieces. docs/format.md specifies it.
#pragma once

#include "catalog/tables/stored_table.h"

namespace frameloom::catalog {

inline const std::string kLayoutsPrefix = "layouts/";

struct PieceRow {
  std::int32_t media = 0;
  std::int32_t first_frame = 0;
  std::int32_t last_frame = 0;
  std::int64_t frames = 0;
  /// Of the source, and a hash of the labels that the piece follows.
  std::string fingerprint, labels;
  /// Under data/. Empty for an index.
  std::string file;
  std::int64_t bytes = 0;
  std::string encoder;
  /// NaN if no pixels were coded.
  double psnr = 0, least_psnr = 0;
  /// Empty in the rows of a LayoutTable, which has it at `position`.
  std::string map;
  std::int64_t position = 0;
};

Rows to_rows(std::span<const PieceRow> pieces);
/// The pieces' files, so that whatever follows manifests keeps, checks and copies them.
std::map<std::string, StoredFile> piece_files(const Rows& rows);

/// The ids of a dataset's layouts.
std::vector<std::string> layout_ids(const Dataset& dataset);
/// JSON. Throws std::invalid_argument if there is no such layout.
std::string stored_recipe(const Dataset& dataset, const std::string& id);

/// Thread-safe.
class LayoutTable {
 public:
  /// It is empty if there is no such layout.
  LayoutTable(const Dataset& dataset, const std::string& id);

  /// By source and then by frame.
  std::span<const PieceRow> pieces() const { return content_->pieces; }
  std::span<const PieceRow> pieces_of(std::int32_t media) const;
  std::string map(const PieceRow& piece) const;
  std::string path(const PieceRow& piece) const;

 private:
  struct Content {
    StoredTable table;
    std::vector<Part> parts;
    std::vector<PieceRow> pieces;
  };

  std::shared_ptr<Repository> repository_;
  std::string name_;
  std::shared_ptr<const Content> content_;
};

}  // namespace frameloom::catalog
