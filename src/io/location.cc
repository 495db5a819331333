#include "io/location.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/names.h"
#include "base/require.h"
#include "frameloom/error.h"
#include "io/remote/cloud.h"
#include "io/remote/http_source.h"

namespace frameloom {
namespace {

constexpr auto kVideoExtensions = std::to_array<std::string_view>(
    {".264", ".265",  ".3g2", ".3gp", ".asf", ".avi",  ".flv", ".h264", ".h265", ".hevc",
     ".ivf", ".m2ts", ".m2v", ".m4v", ".mkv", ".mov",  ".mp4", ".mpeg", ".mpg",  ".mts",
     ".mxf", ".nut",  ".ogv", ".ts",  ".vob", ".webm", ".wmv", ".y4m"});
constexpr auto kImageExtensions =
    std::to_array<std::string_view>({".jfif", ".jpeg", ".jpg", ".png", ".webp"});

}  // namespace

std::string scheme_of(std::string_view location) {
  const std::size_t end = location.find("://");
  if (end == location.npos) return {};
  const std::string scheme = lowercase(location.substr(0, end));
  return scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+") == scheme.npos ? scheme
                                                                                          : "";
}

bool is_http(std::string_view location) {
  const std::string scheme = scheme_of(location);
  return scheme == "http" || scheme == "https";
}

std::string display_name(std::string_view location) {
  // A URL that was mangled, as by pathlib, holds the same secrets.
  const std::size_t separator = location.find(":/");
  const std::string before = lowercase(location.substr(0, separator));
  const bool web = before.ends_with("http") || before.ends_with("https");
  if (separator == location.npos || (!web && !is_url(location))) return std::string(location);
  const std::size_t start =
      std::min(location.find_first_not_of('/', separator + 1), location.size());
  std::string_view rest = location.substr(start);

  // A password may hold any character, so all up to the last "@" goes if the authority has a
  // colon. Only a plain host and port is spared, and Azure's "container@account".
  const std::string_view authority = rest.substr(0, rest.find('/'));
  const std::size_t colon = authority.find(':');
  const std::string_view host = authority.substr(0, colon);
  const bool has_user = authority.find('@') != rest.npos;
  const bool numeric_port = authority.find_first_not_of("0123456789", colon + 1) == rest.npos;
  const bool host_and_port =
      !has_user && (host.find_first_of(".[") != rest.npos || host == "localhost" ||
                    (numeric_port && rest.find('?') < rest.find('@')));
  std::size_t at = rest.npos;
  if (colon != rest.npos && !host_and_port) {
    at = rest.substr(0, rest.find('?', rest.find('@'))).rfind('@');
  } else if (has_user && !before.starts_with("abfs")) {
    at = authority.rfind('@');
  }
  rest.remove_prefix(at + 1);
  // Object keys may hold these characters, and their URLs have no query.
  if (before != "s3" && before != "gs") rest = rest.substr(0, rest.find_first_of("?#"));
  return before + std::string(location.substr(separator, start - separator)) + std::string(rest);
}

std::string absolute_location(const std::string& location) {
  std::string name = display_name(location);
  if (name.size() != location.size()) {
    throw IoError(name,
                  "a project stores no URL with a user or query, which may be credentials; give "
                  "those in the environment, with an s3, gs or az URL");
  }
  if (!is_url(name)) {
    const std::filesystem::path path = std::filesystem::absolute(name);
    // After a link, ".." leads elsewhere than the text suggests.
    name = name.find("..") == name.npos ? path.lexically_normal() : weakly_canonical(path);
  }
  while (name.size() > 1 && name.ends_with('/')) name.pop_back();
  return name;
}

FileKind kind_of(std::string_view location) {
  const std::string name = display_name(location);
  const std::string extension = lowercase(name.substr(std::min(name.rfind('.'), name.size())));
  if (std::ranges::count(kVideoExtensions, extension) > 0) return FileKind::kVideo;
  if (std::ranges::count(kImageExtensions, extension) > 0) return FileKind::kImage;
  return extension == ".tar" ? FileKind::kTar : FileKind::kOther;
}

std::shared_ptr<const Source> open_object(const std::string& location, bool whole) {
  require(location.find('\0') == std::string::npos,
          "a path or URL cannot contain a null character");
  if (!is_url(location)) return open_file(location);
  if (is_http(location)) return open_http(plain_endpoint(location), display_name(location), whole);
  return open_cloud_object(location, whole);
}

}  // namespace frameloom
