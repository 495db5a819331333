#pragma once

#include "base/surface.h"

namespace frameloom {

/// The room that one picture's planes take: tight and separate, or as the GPU's kernels read them.
class PlaneSpace {
 public:
  PlaneSpace(const PictureFormat& format, bool for_gpu) : format_(format), for_gpu_(for_gpu) {}

  std::int64_t luma_bytes() const { return stride(format_.size.width) * format_.size.height; }
  std::int64_t chroma_bytes() const {
    return stride(2 * format_.chroma_size().width) * format_.chroma_size().height;
  }

  PlaneLayouts layouts(std::int64_t luma, std::int64_t chroma) const {
    const int step = for_gpu_ ? 2 : 1;
    const std::int64_t row = stride(step * format_.chroma_size().width);
    return {{{luma, stride(format_.size.width)},
             {chroma, row, step},
             {chroma + (for_gpu_ ? format_.sample_bytes() : chroma_bytes() / 2), row, step}}};
  }
  /// With the chroma right after the luma.
  PlaneLayouts layouts(std::int64_t start) const { return layouts(start, start + luma_bytes()); }

 private:
  std::int64_t stride(int samples) const {
    const std::int64_t bytes = std::int64_t{samples} * format_.sample_bytes();
    return for_gpu_ ? (bytes + 15) / 16 * 16 : bytes;
  }

  PictureFormat format_;
  bool for_gpu_;
};

inline Surface surface_in(const void* buffer, const PictureFormat& format,
                          const PlaneLayouts& layouts) {
  Surface surface{format};
  for (int i = 0; i < format.plane_count(); ++i)
    surface.planes[i] = {static_cast<const std::uint8_t*>(buffer) + layouts[i].offset,
                         layouts[i].stride, layouts[i].step};
  return surface;
}

}  // namespace frameloom
