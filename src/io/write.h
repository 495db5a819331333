#pragma once

#include <cerrno>
#include <fstream>
#include <string_view>

#include "frameloom/error.h"

namespace frameloom {

inline void write_file(const std::string& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  file.write(content.data(), std::ssize(content));
  file.close();
  if (!file) throw IoError(path, "cannot write: " + std::generic_category().message(errno));
}

}  // namespace frameloom
