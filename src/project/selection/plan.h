// What a query over a project asks for.
#pragma once

#include <variant>

#include "catalog/tables/stored_table.h"
#include "frameloom/query.h"

namespace frameloom::selection {

struct Search {
  std::vector<float> vector;
  SearchOptions options;
  /// How many of the plan's stages come before it. They are all splits.
  std::size_t after_stages = 0;
};

struct Order {
  std::vector<Expression> columns;
  bool descending = false;
};
struct Limit {
  std::int64_t count = 0;
};
/// Keeps the items whose group draws a number in [from, to).
struct Split {
  double from = 0, to = 1;
  std::uint64_t seed = 0;
  std::string by;
};
using Stage = std::variant<Order, Limit, Split>;

/// As the user's calls gave it.
struct Plan {
  std::vector<catalog::Dataset> datasets;
  std::optional<Expression> condition;
  std::optional<Search> search;
  /// The collection that has a row for each item.
  std::string each;
  std::vector<Expression> selected;
  std::vector<Stage> stages;
  std::string location;
  /// Empty within a transaction that has changes.
  std::string revision;
};

/// The collection of the column that is a search's score.
inline const std::string kSearch = "search";

/// The same with every column qualified, and with `each` and the search's model decided. It reads
/// only manifests. Throws std::invalid_argument.
Plan resolve(Plan plan);

ModelRecord find_model(std::span<const catalog::Dataset> datasets, const std::string& name);

}  // namespace frameloom::selection
