// Rounds of commit-adopt. In a round, at most one value is seen unopposed. A party decides on it
// only if nobody has reported opposition; any that reports later sees the value and adopts it.
#include "catalog/store/consensus.h"

#include <fmt/core.h>

#include <set>

namespace frameloom::catalog {
namespace {

std::set<std::string> values_under(const std::vector<std::string>& names,
                                   const std::string& prefix) {
  std::set<std::string> values;
  for (const std::string& name : names) {
    if (name.starts_with(prefix)) values.insert(name.substr(prefix.size()));
  }
  return values;
}

}  // namespace

std::string agree(const Board& board, std::string proposal) {
  for (int round = 0;; board.back_off(round++)) {
    const auto prefix = [&](const char* stage) { return fmt::format("{}-{}-", round, stage); };
    board.add(prefix("proposed") + proposal);
    const bool alone = values_under(board.list(), prefix("proposed")).size() == 1;
    board.add(prefix(alone ? "alone" : "opposed") + proposal);

    const std::vector<std::string> names = board.list();
    const std::set<std::string> unopposed = values_under(names, prefix("alone"));
    if (values_under(names, prefix("opposed")).empty()) return proposal;
    proposal =
        unopposed.empty() ? *values_under(names, prefix("proposed")).begin() : *unopposed.begin();
  }
}

}  // namespace frameloom::catalog
