#include "io/listing.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>

#include "base/names.h"
#include "frameloom/error.h"

namespace frameloom {
namespace {

namespace fs = std::filesystem;

constexpr auto kVideoExtensions = std::to_array<std::string_view>(
    {".264", ".265",  ".3g2", ".3gp", ".asf", ".avi",  ".flv", ".h264", ".h265", ".hevc",
     ".ivf", ".m2ts", ".m2v", ".m4v", ".mkv", ".mov",  ".mp4", ".mpeg", ".mpg",  ".mts",
     ".mxf", ".nut",  ".ogv", ".ts",  ".vob", ".webm", ".wmv", ".y4m"});

bool has_wildcard(const std::string& text) { return text.find_first_of("*?[") != text.npos; }

/// Adds the files under `base` that match the pattern's remaining `parts`. As in a shell, wildcards
/// pass over hidden names and `**` does not follow links to folders.
void expand(const fs::path& base, std::span<const fs::path> parts,
            std::vector<std::string>& files) {
  if (parts.empty()) {
    if (fs::exists(fs::symlink_status(base)) && !fs::is_directory(base)) files.push_back(base);
    return;
  }
  const std::string part = parts.front();
  if (!has_wildcard(part)) return expand(base / part, parts.subspan(1), files);
  const fs::path folder = base.empty() ? "." : base;
  if (!fs::is_directory(folder)) return;
  if (part == "**") expand(base, parts.subspan(1), files);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path name = entry.path().filename();
    if (fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
    if (part != "**") {
      expand(base / name, parts.subspan(1), files);
    } else if (entry.is_directory() && !entry.is_symlink()) {
      expand(base / name, parts, files);
    }
  }
}

std::vector<std::string> videos_in(const std::string& folder) {
  std::vector<std::string> files;
  expand(folder, std::array<fs::path, 2>{"**", "*"}, files);
  std::erase_if(files, [](const std::string& file) {
    const std::string extension = lowercase(fs::path(file).extension().string());
    return std::ranges::find(kVideoExtensions, extension) == kVideoExtensions.end();
  });
  if (files.empty()) throw IoError(folder, "the folder holds no video files");
  return files;
}

std::vector<std::string> matches_of(const fs::path& pattern) {
  std::vector<fs::path> parts(pattern.begin(), pattern.end());
  if (parts.back() == "**") parts.emplace_back("*");
  std::vector<std::string> files;
  expand({}, parts, files);
  if (files.empty()) throw IoError(pattern, "no file matches");
  return files;
}

}  // namespace

std::vector<std::string> list_files(const std::string& entry) {
  std::error_code unreadable;
  const fs::file_status status = fs::status(entry, unreadable);
  if (!fs::is_directory(status) && (fs::exists(status) || !has_wildcard(entry))) return {entry};
  try {
    auto files = fs::is_directory(status) ? videos_in(entry) : matches_of(entry);
    std::ranges::sort(files);
    return files;
  } catch (const fs::filesystem_error& error) {
    throw IoError(error.path1(), "cannot list: " + error.code().message());
  }
}

}  // namespace frameloom
