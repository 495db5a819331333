#include "base/random.h"

#include <fmt/core.h>

#include <random>

namespace frameloom {

std::string unique_name() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", entropy(), entropy(), entropy(), entropy());
}

}  // namespace frameloom
