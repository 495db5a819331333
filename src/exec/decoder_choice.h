#pragma once

#include <string>

#include "base/turns.h"
#include "frameloom/output.h"
#include "media/video_index.h"

namespace frameloom {

struct DecoderVerdict {
  /// NVDEC, or for images the JPEG engines.
  bool hardware = false;
  /// Why not, for a result that goes to a GPU.
  std::string fallback;
};
DecoderVerdict choose_decoder(const VideoIndex& index, Device device, DecoderChoice choice);

/// The caller's number of threads, or else enough for the cores and the NVDEC engines. Throws
/// DeviceError if the output's GPU cannot be used.
int worker_count(const Output& output);

/// The rights to keep an NVDEC session busy. Each GPU has two for each engine: with fewer an engine
/// idles while its session maps a picture, and more only take memory.
Turns& nvdec_turns(int device);
/// The rights to decode a group of JPEG files. More than four only contend inside nvJPEG.
Turns& nvjpeg_turns(int device);

}  // namespace frameloom
