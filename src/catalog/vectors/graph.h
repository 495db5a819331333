// An HNSW graph over one file of codes. Implemented on FAISS in src/faiss, or by src/no_faiss.
#pragma once

#include "catalog/vectors/codes.h"

namespace frameloom::catalog {

/// The stored form of a new graph. It depends on the codes alone.
std::string build_graph(const Codes& codes);

class Graph {
 public:
  virtual ~Graph() = default;
  /// Up to `count` rows that are probably the nearest. Thread-safe.
  virtual Positions nearest(const Codes& codes, const Probe& probe, int count) const = 0;
};

std::shared_ptr<const Graph> load_graph(std::string_view stored, const std::string& path);

}  // namespace frameloom::catalog
