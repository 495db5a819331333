#pragma once

#include <memory>
#include <string>

#include "base/cancel.h"
#include "frameloom/output.h"
#include "media/video_index.h"

namespace frameloom {

struct DecoderVerdict {
  bool nvdec = false;
  /// Why not, for a result that goes to a GPU.
  std::string fallback;
};
DecoderVerdict choose_decoder(const VideoIndex& index, Device device, DecoderChoice choice);

/// The caller's number of threads, or else enough for the cores and the NVDEC engines. Throws
/// DeviceError if the output's GPU cannot be used.
int worker_count(const Output& output);

/// The right to keep one NVDEC session busy. Each GPU has two for each engine: with fewer an engine
/// idles while its session maps a picture, and more only take memory.
using NvdecTurn = std::shared_ptr<const void>;
/// Null at once if all are taken and `wait` is false.
NvdecTurn take_nvdec_turn(int device, bool wait, Cancel& cancel);

}  // namespace frameloom
