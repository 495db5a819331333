#include "cli/project/commands.h"

#include "frameloom/error.h"

namespace frameloom::cli {

void add_project_commands(CLI::App&, const ModelLoader&, int&) {}
void add_selection_options(CLI::App&, SelectionArguments&) {}

Query selection_of(const std::string& project, const SelectionArguments&, const ModelLoader&) {
  throw IoError(project, "projects need a build of Frameloom with Arrow");
}

Query street_query(const std::filesystem::path& folder, const std::string&, const ModelLoader&) {
  throw IoError(folder,
                "the generated demo needs a build of Frameloom with Arrow; give it footage");
}

}  // namespace frameloom::cli
