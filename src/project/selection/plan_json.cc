#include "project/selection/plan_json.h"

#include <fmt/format.h>

#include "base/require.h"
#include "frameloom/project.h"
#include "project/selection/selector.h"
#include "query/with_arrow.h"

namespace frameloom {
namespace selection {
namespace {

std::vector<std::string> texts(const std::vector<Expression>& expressions) {
  std::vector<std::string> all(expressions.size());
  std::ranges::transform(expressions, all.begin(), &Expression::text);
  return all;
}

std::vector<Expression> expressions(const Json& list) {
  std::vector<Expression> all;
  for (const Json& text : list) all.push_back(Expression::parse(text.get<std::string>()));
  return all;
}

Json stage_json(const Stage& stage) {
  if (const auto* order = std::get_if<Order>(&stage))
    return {{"order_by", texts(order->columns)}, {"descending", order->descending}};
  if (const auto* limit = std::get_if<Limit>(&stage)) return {{"limit", limit->count}};
  const auto& split = std::get<Split>(stage);
  return {{"split", {split.from, split.to}}, {"seed", split.seed}, {"by", split.by}};
}

Stage stage_from(const Json& json) {
  if (json.contains("order_by")) return Order{expressions(json["order_by"]), json.at("descending")};
  if (json.contains("limit")) return Limit{std::max<std::int64_t>(0, json["limit"])};
  return Split{json.at("split").at(0), json["split"].at(1), json.at("seed"), json.at("by")};
}

}  // namespace

Json plan_json(const Plan& plan, const std::string& items) {
  std::vector<std::string> datasets;
  datasets.reserve(plan.datasets.size());
  for (const catalog::Dataset& dataset : plan.datasets) datasets.push_back(dataset.name);
  std::string summary = fmt::format("{} of {}", items, fmt::join(datasets, ", "));
  if (plan.condition) summary += " where " + plan.condition->text();
  Json search;
  if (plan.search) {
    const SearchOptions& options = plan.search->options;
    summary += fmt::format(", the {} most like {}", options.k,
                           options.text.empty() ? "a vector" : dump(options.text));
    search = {{"text", options.text},
              {"k", options.k},
              {"model", options.model},
              {"approximate", options.approximate},
              {"after_stages", plan.search->after_stages},
              {"vector", plan.search->vector}};
  }
  Json stages = Json::array();
  for (const Stage& stage : plan.stages) stages.push_back(stage_json(stage));
  return {{"summary", summary},
          {"datasets", datasets},
          {"where", plan.condition ? Json(plan.condition->text()) : Json()},
          {"search", search},
          {"each", plan.each},
          {"select", texts(plan.selected)},
          {"stages", stages}};
}

}  // namespace selection

std::shared_ptr<const Items> project_items(const Json& manifest, const Sampling& sampling,
                                           const ReplayOptions& options) {
  using namespace selection;
  const Json& query = manifest.at("query");
  const std::string revision = manifest.at("project").at("revision");
  require(!revision.empty(), "its batch was read within a commit, before that had a revision");
  const Project project =
      Project::open(options.project.empty() ? manifest["project"].at("location").get<std::string>()
                                            : options.project);
  const Query all = project.asof(revision).visual();
  Plan plan = dynamic_cast<const ProjectSelector&>(all.selector()).plan();
  std::erase_if(plan.datasets, [&](const catalog::Dataset& dataset) {
    return std::ranges::count(query.at("datasets"), Json(dataset.name)) == 0;
  });
  if (!query.at("where").is_null()) plan.condition = parse_condition(query["where"]);
  plan.each = query.at("each");
  plan.selected = expressions(query.at("select"));
  for (const Json& stage : query.at("stages")) plan.stages.push_back(stage_from(stage));
  if (const Json& search = query.at("search"); !search.is_null()) {
    plan.search =
        Search{search.at("vector"),
               {search.at("k"), search.at("model"), search.at("approximate"), search.at("text")},
               search.at("after_stages")};
    require(plan.search->options.k >= 1 && plan.search->after_stages <= plan.stages.size(),
            "its search is damaged");
  }
  return ProjectSelector(std::move(plan)).items(sampling);
}

Expression parse_condition(const std::string& text) { return Expression::parse(text); }
std::string text_of_condition(const Expression& condition) { return condition.text(); }

std::vector<std::string> texts_of(const Table& table) {
  std::vector<std::string> texts;
  for (const catalog::Rows& rows : catalog::to_rows(table, 1 << 16)) {
    const catalog::Array& values = rows.columns().front().second;
    for (std::int64_t row = 0; row < rows.size(); ++row)
      texts.push_back(values->IsValid(row) ? catalog::display_at(*values, row) : "");
  }
  return texts;
}

}  // namespace frameloom
