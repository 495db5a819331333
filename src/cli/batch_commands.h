#pragma once

#include <CLI/CLI.hpp>

#include "cli/cli.h"

namespace frameloom::cli {

/// explain, preview and replay. Each runs when it is parsed.
void add_batch_commands(CLI::App& app, const ModelLoader& load_model);

/// --resize and --step, and the transform that they stand for.
void add_step_options(CLI::App& command, std::vector<int>& resize, std::vector<std::string>& steps);
Transform transform_from(const std::vector<int>& resize, const std::vector<std::string>& steps,
                         const std::string& normalize);

}  // namespace frameloom::cli
