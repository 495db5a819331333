// The seam through which a loader finds a project's layouts.
#pragma once

#include "frameloom/layout.h"
#include "layout/piece.h"

namespace frameloom::layout {

struct NamedLayout {
  std::string id;
  std::string dataset;
  Layout recipe;
  /// Why its recipe cannot be read, or empty.
  std::string fault;
};

/// Where a source is in its project.
struct Origin {
  std::string dataset;
  std::int32_t media = 0;
};

/// Sources are numbered as in the query. Thread-safe.
class Shelf {
 public:
  virtual ~Shelf() = default;

  virtual const std::string& project() const = 0;
  virtual Origin origin(std::size_t source) const = 0;
  /// Those of the source's dataset.
  virtual std::span<const NamedLayout> layouts(std::size_t source) const = 0;

  // These two throw Error if the layout's table cannot be read.

  virtual bool has(const NamedLayout& layout, std::size_t source) const = 0;
  /// The piece whose stretch holds the frame, or null.
  virtual std::shared_ptr<const Piece> piece(const NamedLayout& layout, std::size_t source,
                                             FrameNumber frame) const = 0;
};

}  // namespace frameloom::layout
