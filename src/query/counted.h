#pragma once

#include <cstdint>
#include <string>

namespace frameloom {

/// "1 batch" or "2 batches", for a noun with a regular plural.
inline std::string counted(std::int64_t count, const std::string& noun) {
  const char* plural = noun.ends_with("ch") || noun.ends_with('x') ? "es" : "s";
  return std::to_string(count) + " " + noun + (count == 1 ? "" : plural);
}

}  // namespace frameloom
