#pragma once

#include "media/libav/libav.h"

namespace frameloom {

/// Makes an unopened H.264 or HEVC decoder draw its pictures from recycled blocks, which outlive
/// the decoder and so spare each new one the page faults.
void use_recycled_frames(AVCodecContext& context);

/// Whether such a decoder wrote a picture to its end. HEVC's reports nothing when damage ends a
/// slice early, and the rest of the picture would show whatever the block held before.
bool written_to_the_end(const AVFrame& frame);

}  // namespace frameloom
