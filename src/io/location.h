// The text by which users name a source: a path or a URL.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "frameloom/source.h"

namespace frameloom {

/// In lower case; empty for a path.
std::string scheme_of(std::string_view location);
inline bool is_url(std::string_view location) { return !scheme_of(location).empty(); }
bool is_http(std::string_view location);

/// The location less a URL's user, password, query and fragment, which may be credentials.
std::string display_name(std::string_view location);

/// The one spelling under which a location is stored: absolute, with no "..", "." or last slash.
/// Throws IoError for a URL with a user or query, since those may be credentials.
std::string absolute_location(const std::string& location);

enum class FileKind : std::uint8_t { kVideo, kImage, kTar, kOther };
/// By the extension, in any letter case.
FileKind kind_of(std::string_view location);

/// Without looking inside tar files. `whole` says that all of its bytes will be wanted soon.
std::shared_ptr<const Source> open_object(const std::string& location, bool whole = false);
/// With `hold` it keeps a descriptor, instead of opening the path for each read.
std::shared_ptr<const Source> open_file(const std::string& path, bool hold = false);

}  // namespace frameloom
