#include "io/location.h"

#include <algorithm>
#include <array>

#include "base/names.h"
#include "base/require.h"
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
  const std::string scheme = scheme_of(location);
  if (scheme.empty()) return std::string(location);
  std::string_view rest = location.substr(scheme.size() + 3);
  // Object keys may hold these characters, and their URLs have no query.
  if (scheme != "s3" && scheme != "gs") rest = rest.substr(0, rest.find_first_of("?#"));
  // A secret may itself hold a slash, so a colon before it is enough. Azure's "container@account"
  // has none.
  const std::size_t slash = rest.find('/');
  const std::size_t colon = rest.find(':');
  const bool port_only =
      colon < slash &&
      rest.substr(colon + 1, slash - colon - 1).find_first_not_of("0123456789") == rest.npos;
  const bool has_password = colon < slash && !port_only;
  const std::size_t at = has_password && rest.substr(0, slash).find('@') == rest.npos
                             ? rest.find('@')
                             : rest.substr(0, slash).rfind('@');
  if (at != rest.npos && (has_password || !scheme.starts_with("abfs"))) rest = rest.substr(at + 1);
  return scheme + "://" + std::string(rest);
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
