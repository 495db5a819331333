#pragma once

#include <functional>
#include <string>
#include <vector>

namespace frameloom::catalog {

/// Names that many parties add to a set. A listing shows every name whose adding ended before the
/// listing began, which S3, GCS and Azure all promise.
struct Board {
  std::function<void(const std::string& name)> add;
  std::function<std::vector<std::string>()> list;
  /// Called after a round that did not decide, so that one party can get ahead.
  std::function<void(int round)> back_off;
};

/// Returns one of the values proposed on this board, the same to every party, however their steps
/// interleave and wherever any of them dies. Values hold no "-".
std::string agree(const Board& board, std::string proposal);

}  // namespace frameloom::catalog
