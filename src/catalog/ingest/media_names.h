#pragma once

#include <mutex>

#include "catalog/tables/media.h"

namespace frameloom::catalog {

/// Finds sources by what label files call them. A name matches the URI that it is, or whose end it
/// is, with or without the extension, with either slash, and in any letter case or form of accents
/// unless that leaves a choice. A path from another machine matches if its file and folder do.
/// Thread-safe.
class MediaNames {
 public:
  struct Found {
    /// -1 unless there is exactly one.
    std::int32_t id = -1;
    bool ambiguous = false;
  };

  /// Relative names are first tried within each of `folders`. `media` must outlive this.
  MediaNames(const Media& media, std::vector<std::string> folders);

  Found find(std::string_view name) const;
  /// Says why `name` is not exactly one source.
  std::string why_not(std::string_view name) const;
  /// Makes a name that fits no other way match the file of its name in this folder.
  void fall_back_on(std::string folder) { fallback_ = std::move(folder); }

 private:
  using Index = std::vector<std::pair<std::uint64_t, std::int32_t>>;
  /// Rows whose URIs may end like `path`, in the most components that any do.
  std::vector<std::int32_t> candidates(std::string_view path) const;
  std::vector<std::int32_t> matches(std::string_view name) const;
  const Index& index(int components) const;

  const Media& media_;
  Array uris_;
  std::vector<std::string> folders_;
  std::string fallback_;
  mutable std::mutex mutex_;
  mutable std::map<int, std::shared_ptr<const Index>> indexes_;
};

/// The part after the last slash, and the path less that part's extension.
std::string_view file_name(std::string_view path);
std::string_view without_extension(std::string_view path);
std::string with_forward_slashes(std::string_view path);
/// The same for names that differ only in letter case, or in whether accents are composed.
std::string folded_name(std::string_view name);

}  // namespace frameloom::catalog
