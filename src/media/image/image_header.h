#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/surface.h"
#include "base/units.h"

namespace frameloom {

enum class ImageType : std::uint8_t { kJpeg, kPng, kWebp };

struct ImageHeader {
  ImageType type = ImageType::kJpeg;
  /// As stored. A JPEG's subsampling is that of its file, whatever its decoder delivers.
  PictureFormat format;
  /// From EXIF.
  Orientation orientation;
  /// A one-scan baseline JPEG of grey or YCbCr with the usual sampling factors. nvJPEG's engines
  /// garble some others with no error, such as a grey file whose factors are not 1.
  bool plain_jpeg = false;
};

/// Up to `size` bytes of a file from `offset`, valid until the next call.
using Peek = std::function<ByteView(std::int64_t offset, std::int64_t size)>;

/// Nothing if the bytes are not those of a still JPEG, PNG or WebP image. Throws MediaError, naming
/// `source`, if they begin like one and the header is damaged or over the limits.
std::optional<ImageHeader> read_image_header(const Peek& peek, const std::string& source);
/// For a whole file in memory.
Peek peek_into(ByteView file);

}  // namespace frameloom
