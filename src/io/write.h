#pragma once

#include <string>
#include <string_view>

namespace frameloom {

/// A whole PNG chunk, which follows the header in previews and tells them from users' pictures.
inline constexpr std::string_view kPreviewMark{"\0\0\0\x12tEXtSoftware\0Frameloom\x4f\xbc\x72\xa5",
                                               30};
inline constexpr std::size_t kPngHeaderBytes = 33;

void write_file(const std::string& path, std::string_view content);

/// For labels, reports and previews, whose path is easily mixed up with a source's. Text may be
/// replaced, and so may the binary files that those are saved as.
void refuse_to_replace_media(const std::string& path);

inline void write_report(const std::string& path, std::string_view content) {
  refuse_to_replace_media(path);
  write_file(path, content);
}

}  // namespace frameloom
