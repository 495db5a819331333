// These put coded strips in a file, and note in their maps where each packet went.
#pragma once

#include "layout/build/strip_encoder.h"

namespace frameloom::layout {

/// With the source's orientation and the lengths of its frames, so that any player shows it right.
Bytes as_mp4(CodedStrip& strip, const VideoIndex& source);

/// One H.264 byte stream, whose size changes from strip to strip.
Bytes as_byte_stream(std::span<CodedStrip> strips);

}  // namespace frameloom::layout
