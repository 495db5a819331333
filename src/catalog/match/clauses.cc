#include "catalog/match/clauses.h"

#include <fmt/format.h>

#include "base/require.h"
#include "catalog/match/column_names.h"

namespace frameloom::catalog {
namespace {

constexpr std::size_t kMostClauses = 256;

bool quantifies(const Expression& node) {
  return node.is_call("any") || node.is_call("none") ||
         std::ranges::any_of(node.arguments(), quantifies);
}

Clause both(Clause all, const Clause& more) {
  for (const auto& [collection, condition] : more.rows) {
    const auto [known, fresh] = all.rows.try_emplace(collection, condition);
    if (!fresh) known->second = known->second && condition;
  }
  all.present.insert(all.present.end(), more.present.begin(), more.present.end());
  all.absent.insert(all.absent.end(), more.absent.begin(), more.absent.end());
  return all;
}

std::vector<Clause> expand(const Expression& node, bool negated) {
  if (node.is_call("not")) return expand(node.arguments().front(), !negated);
  if (node.is_call("any") || node.is_call("none")) {
    Clause clause;
    (node.is_call("any") != negated ? clause.present : clause.absent) = node.arguments();
    return {clause};
  }
  const ColumnNames named = collections_in(node);
  ColumnNames owners = named;
  std::erase(owners, "media");
  const bool connects = node.is_call("and") || node.is_call("or");
  // A source may meet "media.a or boxes.b" without having any box, so that is taken apart too.
  if (!quantifies(node) && (connects ? named : owners).size() <= 1)
    return {{{{owners.empty() ? "media" : owners.front(), negated ? !node : node}}}};
  if (!connects) {
    throw std::invalid_argument(
        fmt::format("{} spans collections; they can be joined by 'and' and 'or', and only columns "
                    "of media can be compared with another's",
                    node.text()));
  }
  const bool needs_all = node.is_call("and") != negated;
  std::vector<Clause> clauses(needs_all ? 1 : 0);
  for (const Expression& argument : node.arguments()) {
    const std::vector<Clause> before =
        needs_all ? std::exchange(clauses, {}) : std::vector<Clause>(1);
    for (const Clause& clause : expand(argument, negated)) {
      for (const Clause& known : before) clauses.push_back(both(known, clause));
    }
    require(clauses.size() <= kMostClauses,
            "a condition has over 256 alternatives across collections");
  }
  return clauses;
}

}  // namespace

bool stands_alone(const Expression& expression, const std::string& collection) {
  const auto is_at_hand = [&](const std::string& named) {
    return named == collection || (named == "media" && collection != "labels");
  };
  return !quantifies(expression) && std::ranges::all_of(collections_in(expression), is_at_hand);
}

std::optional<Expression> Clause::take(const std::string& collection) {
  auto entry = rows.extract(collection);
  return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
}

std::vector<Clause> clauses_of(const Expression& condition) { return expand(condition, false); }

}  // namespace frameloom::catalog
