#include "io/write.h"

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "frameloom/error.h"
#include "io/location.h"

namespace frameloom {

void write_file(const std::string& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  file.write(content.data(), std::ssize(content));
  file.close();
  if (!file) throw IoError(path, "cannot write: " + std::generic_category().message(errno));
}

void refuse_to_replace_media(const std::string& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return;
  std::string start(4096, '\0');
  start.resize(
      std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  if (start.empty() || start.starts_with("PAR1") || start.starts_with("\x93NUMPY") ||
      start.find(kPreviewMark) == kPngHeaderBytes)
    return;
  if (kind_of(path) != FileKind::kOther || start.find('\0') != start.npos)
    throw IoError(
        path, "it may be a media file, which this would replace; delete it, or give another name");
}

}  // namespace frameloom
