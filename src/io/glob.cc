#include "io/glob.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "base/cancel.h"
#include "frameloom/error.h"
#include "io/location.h"
#include "io/remote/cloud.h"

namespace frameloom {
namespace {

namespace fs = std::filesystem;
using Parts = std::span<const fs::path>;

bool matches(const fs::path& part, const fs::path& name) {
  return fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

bool matches(Parts parts, Parts names) {
  if (parts.empty() || names.empty()) return parts.empty() && names.empty();
  const bool spans = parts.front() == "**";
  if (spans && matches(parts.subspan(1), names)) return true;
  return matches(parts.front(), names.front()) &&
         matches(parts.subspan(spans ? 0 : 1), names.subspan(1));
}

/// Whether a link points at a folder that the walk passed through, or at one above it.
bool leads_back(const fs::path& link) {
  const std::string target = fs::canonical(link) / "";
  for (fs::path above = fs::absolute(link).parent_path(); above.has_relative_path();
       above = above.parent_path()) {
    if ((fs::canonical(above) / "").native().starts_with(target)) return true;
  }
  return false;
}

void expand(const fs::path& base, Parts parts, std::vector<Listed>& files) {
  if (parts.empty()) {
    if (fs::exists(fs::symlink_status(base)) && !fs::is_directory(base)) files.push_back({base});
    return;
  }
  const fs::path& part = parts.front();
  if (!has_wildcard(part.native())) return expand(base / part, parts.subspan(1), files);
  const fs::path folder = base.empty() ? "." : base;
  if (!fs::is_directory(folder)) return;
  if (part == "**") expand(base, parts.subspan(1), files);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    Cancel::check_current();
    const fs::path name = entry.path().filename();
    if (!matches(part, name)) continue;

    if (part == "**") {
      if (entry.is_directory() && !(entry.is_symlink() && leads_back(entry.path())))
        expand(base / name, parts, files);
    } else if (parts.size() > 1) {
      expand(base / name, parts.subspan(1), files);
    } else if (!entry.is_directory()) {
      files.push_back({base / name});
    }
  }
}

std::vector<Listed> cloud_matches(const std::string& folder, Parts parts) {
  std::vector<Listed> objects = list_cloud_folder(folder, parts.size() > 1);
  std::erase_if(objects, [&](const Listed& object) {
    const fs::path rest = fs::path(object.location.substr(folder.size())).relative_path();
    return !matches(parts, std::vector(rest.begin(), rest.end()));
  });
  return objects;
}

}  // namespace

bool has_wildcard(std::string_view text) { return text.find_first_of("*?[") != text.npos; }

std::vector<Listed> glob(const std::string& folder, const std::string& pattern) {
  const fs::path whole = pattern;
  std::vector<fs::path> parts(whole.begin(), whole.end());
  if (parts.back() == "**") parts.emplace_back("*");
  std::vector<Listed> files;
  try {
    is_url(folder) ? void(files = cloud_matches(folder, parts)) : expand(folder, parts, files);
  } catch (const fs::filesystem_error& error) {
    throw IoError(error.path1(), "cannot list: " + error.code().message());
  }
  std::ranges::sort(files, {}, &Listed::location);
  return files;
}

}  // namespace frameloom
