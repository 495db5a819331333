#include "project/selection/plan.h"

#include <fmt/format.h>

#include "base/names.h"
#include "base/require.h"
#include "catalog/edits/remove.h"
#include "catalog/match/clauses.h"
#include "catalog/match/column_names.h"
#include "catalog/tables/collections.h"

namespace frameloom::selection {

using namespace catalog;

namespace {

bool is_bare_score(const Expression& column) {
  return column.collection().empty() && lowercase(column.name()) == "score";
}

/// The collections that are named outright, to which bare names then belong.
ColumnNames spelt_out(const Plan& plan) {
  ColumnNames names;
  if (!plan.each.empty()) names.push_back(plan.each);
  for (const std::string& name :
       plan.condition ? collections_in(*plan.condition, false) : ColumnNames())
    add_names(names, {collection_named(name).name});
  std::erase(names, plan.each == "media" ? "" : "media");
  return names;
}

/// The finest kind of thing that the query needs a value of, or else that it speaks of.
std::string implied_items(const Plan& plan, const ColumnNames& shown, bool searches_captions) {
  const ColumnNames tested =
      plan.condition ? collections_in(*plan.condition, false) : ColumnNames();
  for (const char* name : {"boxes", "masks", "keypoints", "outputs"}) {
    if (has_name(shown, name)) return name;
  }
  if (has_name(shown, "tracks") || has_name(tested, "tracks")) return "tracks";
  if (has_name(shown, "captions") || searches_captions) return "captions";
  if (plan.search || has_name(shown, "embeddings")) return "embeddings";
  if (has_name(tested, "captions")) return "captions";
  return has_name(shown, "frames") || (plan.condition && !stands_alone(*plan.condition, "media"))
             ? "frames"
             : "media";
}

void require_one_value(const std::string& collection, const std::string& items) {
  if (collection == items || collection == "media" || collection == kSearch) return;
  if (collection == "frames" || (collection == "tracks" && holds_objects(items))) return;
  throw std::invalid_argument(
      fmt::format("the items are {}, which have no one value of a column of {}; each('{}') makes "
                  "those the items",
                  items, collection, collection));
}

}  // namespace

ModelRecord find_model(std::span<const Dataset> datasets, const std::string& name) {
  std::vector<ModelRecord> found;
  ColumnNames names;
  for (const Dataset& dataset : datasets) {
    for (const std::string& table : dataset.tables_of("embeddings")) {
      const StoredTable stored(dataset, table);
      const std::string own = table.substr(kEmbeddingsPrefix.size());
      add_names(names, {own});
      if (!name.empty() && own != name) continue;
      const auto& properties = stored.manifest().properties;
      found.push_back(
          {own, properties.contains("recipe") ? properties.at("recipe") : "",
           static_cast<const arrow::FixedSizeListType&>(*stored.type(kVectorColumn)).list_size(),
           stored.type(kCaptionColumn) != nullptr});
    }
  }
  require(!names.empty(), "there are no embeddings to search; embed() makes them, or append them");
  if (found.empty())
    throw std::invalid_argument(
        fmt::format("there are no embeddings of model '{}'{}", name, suggestion(name, names)));
  for (const ModelRecord& other : found) {
    const ModelRecord& first = found.front();
    if (other.name != first.name)
      throw std::invalid_argument(fmt::format("there are embeddings of '{}'; model= says which",
                                              fmt::join(names, "' and '")));
    if (other.width != first.width || other.recipe != first.recipe ||
        other.of_captions != first.of_captions)
      throw std::invalid_argument(fmt::format(
          "the datasets mean different models by '{}'; search one at a time", first.name));
  }
  return found.front();
}

Plan resolve(Plan plan) {
  require(plan.each != "labels", "labels are a list of classes, tied to no frames");
  ColumnNames preferred = spelt_out(plan);
  if (plan.condition) {
    plan.condition = map_columns(*plan.condition, [&](const Expression& column) {
      require(
          !plan.search || !is_bare_score(column),
          "conditions come before the search and its score; write boxes.score for that of boxes");
      return qualify(column, plan.datasets, preferred);
    });
    clauses_of(*plan.condition);
    preferred = spelt_out(plan);
  }
  ModelRecord model;
  if (plan.search) {
    model = find_model(plan.datasets, plan.search->options.model);
    plan.search->options.model = model.name;
    if (std::ssize(plan.search->vector) != model.width) {
      throw std::invalid_argument(
          fmt::format("the vector has {} values, and those of model '{}' have {}",
                      plan.search->vector.size(), model.name, model.width));
    }
  }
  if (const std::string items =
          plan.each.empty() ? implied_items(plan, {}, model.of_captions) : plan.each;
      items != "media")
    preferred.insert(preferred.begin(), items);
  ColumnNames shown;
  const auto qualify_all = [&](std::vector<Expression>& expressions) {
    for (Expression& expression : expressions) {
      expression = map_columns(expression, [&](const Expression& column) {
        return plan.search && is_bare_score(column) ? Expression::column(kSearch, "score")
                                                    : qualify(column, plan.datasets, preferred);
      });
      add_names(shown, collections_in(expression));
    }
  };
  qualify_all(plan.selected);
  for (Stage& stage : plan.stages) {
    if (auto* order = std::get_if<Order>(&stage)) qualify_all(order->columns);
    if (auto* split = std::get_if<Split>(&stage);
        split != nullptr && split->by != "media" && split->by != "item") {
      const std::string name = split->by.starts_with("media.") ? split->by.substr(6) : split->by;
      split->by = qualify(column("media", name), plan.datasets, {}).name();
    }
  }
  if (plan.each.empty()) plan.each = implied_items(plan, shown, model.of_captions);
  for (const std::string& collection : shown) require_one_value(collection, plan.each);
  return plan;
}

}  // namespace frameloom::selection
