// Pictures that hold a part of their source, or a smaller one: a layout's, or a JPEG's region.
#pragma once

#include <cstdint>

#include "transform/mapping.h"

namespace frameloom {

/// `region` pixels of the source from `offset`, stored as `content` pixels.
struct StoredAxis {
  std::int64_t offset, region;
  int content;

  double scale() const { return content / static_cast<double>(region); }
};

/// The same mapping, from such a picture instead of the source's.
Mapping within(Mapping mapping, const StoredAxis& x, const StoredAxis& y);

}  // namespace frameloom
