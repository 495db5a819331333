#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/listing.h"

namespace frameloom {

/// Images laid end to end as one source.
struct ImageSequence {
  std::shared_ptr<const Source> source;
  /// Each read must lie within one of these.
  std::vector<ByteRange> images;
  std::vector<std::string> names;
};

/// Orders the images by the last number in their names. Throws IoError if that leaves any doubt.
ImageSequence join_images(const std::string& folder, std::vector<Listed> images);

}  // namespace frameloom
