#include "catalog/match/column_names.h"

#include <fmt/format.h>

#include "base/names.h"
#include "catalog/tables/view.h"

namespace frameloom::catalog {
namespace {

class Resolver {
 public:
  Resolver(std::span<const Dataset> datasets, const ColumnNames& preferred)
      : datasets_(datasets), preferred_(preferred) {}

  Expression operator()(const Expression& column) const {
    const std::string& name = column.name();
    const std::string owner =
        column.collection().empty() ? owner_of(name) : collection_named(column.collection()).name;
    if (const auto spelt = spelling(owner, name)) return Expression::column(owner, *spelt);
    throw std::invalid_argument(
        fmt::format("{} has no column '{}'{}", owner, name, suggestion(name, columns(owner))));
  }

  ColumnNames columns(const std::string& collection) const {
    const Collection& known = collection_named(collection);
    ColumnNames names = visible_columns({}, known);
    for (const Dataset& dataset : datasets_) add_names(names, visible_columns(dataset, known));
    return names;
  }

  std::optional<std::string> spelling(const std::string& collection,
                                      const std::string& name) const {
    ColumnNames names = columns(collection);
    if (has_name(names, name)) return name;
    std::erase_if(names, [&](const std::string& own) { return lowercase(own) != lowercase(name); });
    return names.size() == 1 ? std::optional(names.front()) : std::nullopt;
  }

 private:
  bool is_written(const std::string& collection, const std::string& name) const {
    const std::string spelt = *spelling(collection, name);
    return std::ranges::any_of(datasets_, [&](const Dataset& dataset) {
      return std::ranges::any_of(dataset.tables_of(collection), [&](const std::string& table) {
        return StoredTable(dataset, table).type(spelt) != nullptr;
      });
    });
  }

  std::string owner_of(const std::string& name) const {
    ColumnNames owners;
    for (const Collection& collection : collections()) {
      if (collection.name == "labels" && !has_name(preferred_, "labels")) continue;
      if (spelling(collection.name, name)) owners.push_back(collection.name);
    }
    for (const std::string& collection : preferred_) {
      if (has_name(owners, collection)) return collection;
    }
    const std::string lower = lowercase(name);
    if (lower == "media" || lower == "media_id") return "media";
    if (lower == "frame" || lower == "time") return "frames";
    if (owners.empty()) {
      ColumnNames everything;
      for (const Collection& collection : collections())
        add_names(everything, columns(collection.name));
      throw std::invalid_argument(
          fmt::format("no collection has a column '{}'{}", name, suggestion(name, everything)));
    }
    const auto unwritten = [&](const std::string& owner) { return !is_written(owner, name); };
    if (std::ranges::all_of(owners, unwritten)) return owners.front();
    std::erase_if(owners, unwritten);
    // These describe the same objects as the collection before them, or only predict them.
    if (holds_objects(owners.front())) {
      std::erase_if(owners, [first = owners.front()](const std::string& owner) {
        return owner != first && (holds_objects(owner) || owner == "tracks");
      });
    }
    for (const char* derived : {"outputs", "embeddings"}) {
      if (owners.size() > 1) std::erase(owners, derived);
    }
    if (owners.size() == 1) return owners.front();
    throw std::invalid_argument(fmt::format("'{}' may mean {}.{}; say which", name,
                                            fmt::join(owners, "." + name + " or "), name));
  }

  std::span<const Dataset> datasets_;
  const ColumnNames& preferred_;
};

}  // namespace

ColumnNames collections_in(const Expression& expression, bool nested) {
  ColumnNames names;
  if (!nested && (expression.is_call("any") || expression.is_call("none"))) return names;
  if (!expression.collection().empty()) names.push_back(expression.collection());
  for (const Expression& argument : expression.arguments())
    add_names(names, collections_in(argument, nested));
  return names;
}

Expression map_columns(const Expression& expression,
                       const std::function<Expression(const Expression&)>& change) {
  if (expression.kind() == Expression::Kind::kColumn) return change(expression);
  if (expression.kind() == Expression::Kind::kLiteral) return expression;
  std::vector<Expression> arguments;
  for (const Expression& argument : expression.arguments())
    arguments.push_back(map_columns(argument, change));
  return Expression::call(expression.name(), std::move(arguments));
}

Expression qualify(const Expression& expression, std::span<const Dataset> datasets,
                   const ColumnNames& preferred) {
  return map_columns(expression, Resolver(datasets, preferred));
}

std::optional<std::string> stored_spelling(const Dataset& dataset, const std::string& collection,
                                           const std::string& name) {
  const ColumnNames none;
  return Resolver({&dataset, 1}, none).spelling(collection, name);
}

Expression qualify_within(const Expression& expression, const Dataset& dataset,
                          const std::string& collection) {
  return map_columns(expression, [&](const Expression& given) {
    const std::string& name = given.name();
    const bool of_media =
        !stored_spelling(dataset, collection, name) && stored_spelling(dataset, "media", name);
    return qualify(
        given.collection().empty() ? column(of_media ? "media" : collection, name) : given,
        {&dataset, 1}, {});
  });
}

}  // namespace frameloom::catalog
