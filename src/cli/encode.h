#pragma once

#include <functional>
#include <string>

#include "cli/image.h"

namespace frameloom::cli {

void write_png(const std::string& path, const Image& image);

/// Writes an MP4 file with B-frames: H.264, or MPEG-4 part 2 if FFmpeg has no x264.
void write_video(const std::string& path, int frames, int fps,
                 const std::function<Image(int)>& draw);

}  // namespace frameloom::cli
