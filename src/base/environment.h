#pragma once

#include <cstdlib>
#include <initializer_list>
#include <string>

namespace frameloom {

/// The value of the first of these variables that is set and not empty, or else empty.
inline std::string environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return {};
}

}  // namespace frameloom
