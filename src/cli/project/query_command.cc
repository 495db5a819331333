#include <arrow/table.h>
#include <fmt/format.h>

#include "base/require.h"
#include "catalog/rows.h"
#include "catalog/tables/json_text.h"
#include "catalog/tables/parquet_file.h"
#include "cli/print.h"
#include "cli/project/commands.h"
#include "frameloom/frameloom.h"

namespace frameloom::cli {
namespace {

using catalog::Rows;

constexpr std::int64_t kRowsAtOnce = 1 << 16;
constexpr std::int64_t kRowsShown = 20;

struct QueryArguments : ProjectArguments, SelectionArguments {
  std::string condition, output;
  bool count = false;
};

std::vector<Expression> parsed(const std::vector<std::string>& texts) {
  std::vector<Expression> expressions;
  std::ranges::transform(texts, std::back_inserter(expressions), Expression::parse);
  return expressions;
}

void print_json(const Table& table) {
  const char* separator = "";
  fmt::print("[");
  for (const Rows& rows : catalog::to_rows(table, kRowsAtOnce)) {
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      Json record;
      for (const auto& [name, array] : rows.columns()) record[name] = catalog::json_at(*array, row);
      fmt::print("{}{}", std::exchange(separator, ",\n"), dump(record));
    }
  }
  fmt::print("]\n");
}

void print_aligned(const Table& table, std::int64_t most) {
  const Rows rows =
      catalog::to_rows(table->Slice(0, most), std::max<std::int64_t>(1, most)).front();
  std::vector<std::string> lines(rows.size() + 1);
  for (const auto& [name, array] : rows.columns()) {
    std::vector<std::string> cells{printable(name)};
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      const Json value = catalog::json_at(*array, row);
      cells.push_back(value.is_string()         ? printable(value)
                      : value.is_number_float() ? fmt::format("{:.6g}", value.get<double>())
                                                : dump(value));
    }
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t i = 0; i < cells.size(); ++i)
      lines[i] += fmt::format("{:<{}}  ", cells[i], width);
  }
  for (const std::string& line : lines)
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  if (rows.size() < table->num_rows())
    fmt::print("{} of {} items; --limit, --json or --output gives more\n", rows.size(),
               table->num_rows());
}

}  // namespace

Query selection_of(const std::string& location, const SelectionArguments& given,
                   const ModelLoader& load_model) {
  const Project project = Project::open(location);
  const Snapshot snapshot =
      given.revision.empty() ? project.latest() : project.asof(given.revision);
  Query query = given.dataset.empty() ? snapshot.visual() : snapshot.visual(given.dataset);
  if (!given.each.empty()) query = query.each(given.each);
  if (!given.search.text.empty()) {
    require(bool(load_model),
            "--search needs a model, which the command of the Python package has");
    const ModelRecord record = query.model(given.search.model);
    require(!record.recipe.empty(),
            "these embeddings were made by a model that cannot be loaded here; search by --vector");
    const Model model = load_model(record.name, record.recipe, "cpu");
    require(bool(model.texts), "the model of these embeddings takes no text");
    query = query.search(model.texts({given.search.text}), given.search);
  }
  if (!given.vector.empty()) query = query.search(given.vector, given.search);
  for (const Expression& condition : parsed(given.conditions)) query = query.where(condition);
  query = query.select(parsed(given.selected));
  if (!given.order.empty()) query = query.order_by(parsed(given.order), given.descending);
  return given.limit ? query.limit(*given.limit) : query;
}

void add_selection_options(CLI::App& command, SelectionArguments& to) {
  command
      .add_option("--where", to.conditions,
                  "Such as \"tracks.label == 'bus' and boxes.score > 0.5\"")
      ->allow_extra_args(false);
  command.add_option("--dataset", to.dataset, "By default all of them");
  command.add_option("--asof", to.revision, "A revision, tag or time");
  command.add_option("--each", to.each, "The collection that has a row for each item");
  command.add_option("--select", to.selected, "A further column")->allow_extra_args(false);
  command.add_option("--order-by", to.order, "A column to sort by")->allow_extra_args(false);
  command.add_flag("--descending", to.descending, "Largest first");
  command.add_option("--limit", to.limit, "Only the first so many");
  command.add_option("--search", to.search.text, "Rank by likeness to this text");
  command.add_option("--vector", to.vector, "Or to these numbers, with commas between")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("-k", to.search.k, "How many a search keeps")->capture_default_str();
  command.add_option("--model", to.search.model, "Whose embeddings to search");
  command.add_flag("--approximate", to.search.approximate, "Use the index of embeddings");
}

void add_query_command(CLI::App& app, const ModelLoader& load_model) {
  auto [command, to] = add_command<QueryArguments>(
      app, "query", "List what a condition or a search selects",
      [load_model](QueryArguments& given) {
        require(given.output.empty() || given.output.ends_with(".parquet"),
                "--output writes a .parquet file");
        if (!given.condition.empty()) given.conditions.push_back(given.condition);
        const Query query = selection_of(given.project, given, load_model);
        if (given.count)
          return given.json ? fmt::print("{{\"count\":{}}}\n", query.count())
                            : fmt::print("{}\n", query.count());
        const Table table = query.to_arrow();
        if (!given.output.empty()) return catalog::write_parquet(table, given.output);
        given.json ? print_json(table) : print_aligned(table, given.limit.value_or(kRowsShown));
      });
  command.add_option("condition", to.condition, "The same as --where");
  add_selection_options(command, to);
  command.add_flag("--count", to.count, "Print only their number");
  command.add_option("-o,--output", to.output, "Write them to this Parquet file");
}

}  // namespace frameloom::cli
