#pragma once

#include <string>
#include <vector>

namespace frameloom::cli {

/// Runs the `frameloom` command on its arguments, less the program's name, and returns its exit
/// status: 1 for a failure of input or device, 2 for wrong usage.
int run(const std::vector<std::string>& arguments);

}  // namespace frameloom::cli
