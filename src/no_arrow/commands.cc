#include "cli/project/commands.h"

namespace frameloom::cli {

void add_project_commands(CLI::App&, const TextEmbedder&, int&) {}

}  // namespace frameloom::cli
