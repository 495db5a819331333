#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "frameloom/error.h"
#include "io/location.h"

namespace frameloom {

inline void write_file(const std::string& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  file.write(content.data(), std::ssize(content));
  file.close();
  if (!file) throw IoError(path, "cannot write: " + std::generic_category().message(errno));
}

/// For labels and reports, whose path is easily mixed up with a source's.
inline void refuse_to_replace_media(const std::string& path) {
  if (std::error_code absent;
      kind_of(path) != FileKind::kOther && std::filesystem::is_regular_file(path, absent))
    throw IoError(path, "it is a media file, which this would replace");
}

inline void write_report(const std::string& path, std::string_view content) {
  refuse_to_replace_media(path);
  write_file(path, content);
}

}  // namespace frameloom
