// From what users type to the sources that it stands for.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "frameloom/source.h"
#include "io/tar.h"

namespace frameloom {

struct Listed {
  /// May hold credentials; see display_name.
  std::string location;
  /// -1 if the listing does not say.
  std::int64_t size = -1;
  /// Set for members of archives, and for sources that came ready-made.
  std::shared_ptr<const Source> source;

  std::shared_ptr<const Source> open() const;
};

/// Remembers the archives that it has read, so that naming many members costs one read of each.
class Lister {
 public:
  /// The videos and images that a file, tar file, folder, glob or URL prefix stands for. Matches
  /// are sorted, and members keep their archive's order. No match is an IoError, but a plain name
  /// is returned whether it exists or not, so that opening it reports the cause.
  std::vector<Listed> list(const std::string& entry);
  /// The same, with the images grouped by folder.
  std::map<std::string, std::vector<Listed>> list_image_folders(const std::string& entry);
  /// A member of an archive comes back with its source.
  Listed resolve(const std::string& location);

 private:
  struct Archive {
    std::shared_ptr<const Source> source;
    std::vector<TarMember> members;
    std::map<std::string_view, const TarMember*> by_name;
  };
  const Archive& archive(const std::string& location);

  std::map<std::string, Archive> archives_;
};

/// Whether the location is a folder or a glob, as far as that shows without a request.
bool names_many(const std::string& location);

}  // namespace frameloom
