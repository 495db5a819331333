#pragma once

#include <stdexcept>

namespace frameloom {

/// Rejects a caller's argument. Write `holds` so that NaN makes it false.
inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

}  // namespace frameloom
