#pragma once

#include <functional>

#include "media/video_index.h"

namespace frameloom::layout {

struct PictureReading {
  int threads = 1;
  /// Sends the decoder every packet, which is the plainest way.
  bool keep_all = false;
  /// Gives 8-bit RGB images as 4:2:0 YUV, which codes to a fraction of the bytes.
  bool images_as_yuv = false;
};

using UsePicture = std::function<void(FrameNumber, const Surface&)>;

/// Lends a source's whole pictures for `frames`, which ascend. Throws DecodeFailure, after which
/// none of them is to be trusted.
void read_pictures(const std::shared_ptr<const VideoIndex>& source,
                   std::span<const FrameNumber> frames, const PictureReading& how,
                   const UsePicture& use);

}  // namespace frameloom::layout
