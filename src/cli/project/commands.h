// The commands for projects. Implemented here, or by src/no_arrow.
#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>

#include "cli/cli.h"
#include "frameloom/frameloom.h"

namespace frameloom::cli {

/// Each runs when it is parsed. One that finds faults sets `status`.
void add_project_commands(CLI::App& app, const ModelLoader& load_model, int& status);
void add_query_command(CLI::App& app, const ModelLoader& load_model);
void add_materialize_command(CLI::App& app);
void print_commit(const Commit& commit, bool as_json);

struct SelectionArguments {
  std::vector<std::string> conditions, selected, order;
  std::string dataset, revision, each;
  std::vector<float> vector;
  SearchOptions search;
  std::optional<std::int64_t> limit;
  bool descending = false;

  bool any() const {
    return !conditions.empty() || !selected.empty() || !order.empty() || !vector.empty() || limit ||
           !(dataset + revision + each + search.text).empty();
  }
};
void add_selection_options(CLI::App& command, SelectionArguments& to);
Query selection_of(const std::string& project, const SelectionArguments& given,
                   const ModelLoader& load_model);

/// The demo's query. It makes its footage and its project in `folder`, unless they are there.
Query street_query(const std::filesystem::path& folder, const std::string& model,
                   const ModelLoader& load_model);

/// What every command on a project takes.
struct ProjectArguments {
  std::string project;
  bool json = false;
};

/// `Arguments` derives from ProjectArguments, and lives as long as `app`.
template <class Arguments, class Run>
std::pair<CLI::App&, Arguments&> add_command(CLI::App& app, const char* name, const char* help,
                                             const Run& run) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("project", arguments->project, "The project's folder or URL")->required();
  command.add_flag("--json", arguments->json, "Print JSON");
  command.callback([arguments, run] { run(*arguments); });
  return {command, *arguments};
}

}  // namespace frameloom::cli
