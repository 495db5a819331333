#pragma once

#include <cstdint>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

namespace frameloom {

/// From the standard input: a JSON list of [path, frame numbers].
inline auto read_requests() {
  return nlohmann::json::parse(std::cin)
      .get<std::vector<std::pair<std::string, std::vector<std::int64_t>>>>();
}

}  // namespace frameloom
