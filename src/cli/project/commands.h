// The commands for projects. Implemented here, or by src/no_arrow.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/cli.h"

namespace frameloom::cli {

/// Each runs when it is parsed. One that finds faults sets `status`.
void add_project_commands(CLI::App& app, const TextEmbedder& embed_text, int& status);
void add_query_command(CLI::App& app, const TextEmbedder& embed_text);

/// What every command on a project takes.
struct ProjectArguments {
  std::string project;
  bool json = false;
};

/// `Arguments` derives from ProjectArguments, and lives as long as `app`.
template <class Arguments, class Run>
std::pair<CLI::App&, Arguments&> add_command(CLI::App& app, const char* name, const char* help,
                                             Run run) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("project", arguments->project, "The project's folder or URL")->required();
  command.add_flag("--json", arguments->json, "Print JSON");
  command.callback([arguments, run] { run(*arguments); });
  return {command, *arguments};
}

}  // namespace frameloom::cli
