#pragma once

#include <functional>
#include <string>

#include "picture/image.h"

namespace frameloom {

std::string encode_png(const Image& image);

/// Writes an MP4 file with B-frames: H.264, or MPEG-4 part 2 if FFmpeg has no x264.
void write_video(const std::string& path, int frames, int fps,
                 const std::function<Image(int)>& draw);

}  // namespace frameloom
