#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/units.h"
#include "frameloom/source.h"

namespace frameloom {

struct TarMember {
  std::string name;
  ByteRange bytes;
};

/// The files and links of an uncompressed ustar, GNU or pax archive, in its order. Of several with
/// one name, the last counts. Cached on disk.
std::vector<TarMember> list_tar(const Source& archive);

/// Reads the member in place. Its name is the archive's, a slash and its own.
std::shared_ptr<const Source> open_member(std::shared_ptr<const Source> archive,
                                          const TarMember& member);

}  // namespace frameloom
