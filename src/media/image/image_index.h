// An image is a track of one frame, and a folder of numbered images a track of many.
#pragma once

#include <memory>

#include "io/image_sequence.h"
#include "media/video_index.h"

namespace frameloom {

/// The rate of images when the user names none, as in FFmpeg.
inline constexpr double kDefaultImageRate = 25;

/// From its header alone. Null if the source is not a still image.
std::shared_ptr<const VideoIndex> index_image(const std::shared_ptr<const Source>& source);

/// From the first image's header.
std::shared_ptr<const VideoIndex> index_images(ImageSequence sequence, double fps);

}  // namespace frameloom
