#pragma once

#include <functional>

#include "layout/build/piece_plan.h"
#include "layout/piece.h"

namespace frameloom::layout {

struct MadePiece {
  PieceMap map;
  /// Both are empty for an index, which is all map.
  Bytes file;
  std::string extension;
  /// Empty if nothing was coded.
  std::string encoder;
};

struct PieceWork {
  const Layout& recipe;
  const std::shared_ptr<const VideoIndex>& source;
  const PiecePlan& plan;
  /// For decoding.
  int threads = 1;
  /// Is told of the plan's frames as they are done.
  std::function<void(std::int64_t frames)> advance = [](std::int64_t) {};
};

/// Runs under the Cancel in scope. Throws MediaError or IoError, naming the source.
MadePiece make_piece(const PieceWork& work);
/// The same for a coded layout.
MadePiece code_piece(const PieceWork& work);

}  // namespace frameloom::layout
