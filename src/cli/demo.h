#pragma once

#include <string>
#include <vector>

#include "cli/cli.h"

namespace frameloom::cli {

struct DemoArguments {
  std::vector<std::string> sources;
  std::string folder = "frameloom-demo";
  /// Empty for a GPU if there is one.
  std::string device;
  /// Empty to search by an example vector.
  std::string model;
};

int demo(const DemoArguments& arguments, const ModelLoader& load_model);

}  // namespace frameloom::cli
