#pragma once

#include "media/mp4/boxes.h"
#include "media/video_index.h"

namespace frameloom::mp4 {

/// Sets the index's codec, colour tags and pixel aspect from an `stsd` box.
void read_sample_entry(const Box& descriptions, VideoIndex& index);

}  // namespace frameloom::mp4
