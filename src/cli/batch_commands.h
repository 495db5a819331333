#pragma once

#include <CLI/CLI.hpp>

#include "cli/cli.h"

namespace frameloom::cli {

/// explain, preview and replay. Each runs when it is parsed.
void add_batch_commands(CLI::App& app, const ModelLoader& load_model);

}  // namespace frameloom::cli
