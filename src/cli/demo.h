#pragma once

#include <string>
#include <vector>

namespace frameloom::cli {

struct DemoArguments {
  std::vector<std::string> sources;
  std::string folder = "frameloom-demo";
  /// Empty for a GPU if there is one.
  std::string device;
};

int demo(const DemoArguments& arguments);

}  // namespace frameloom::cli
