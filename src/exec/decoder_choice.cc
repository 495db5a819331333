#include "exec/decoder_choice.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/gpu.h"
#include "base/process.h"
#include "decode/decoder.h"
#include "decode/still.h"

namespace frameloom {
namespace {

constexpr int kSessionsPerEngine = 2;
constexpr int kJpegGroupsAtOnce = 4;
/// Each software worker holds some 40 MB at 1080p.
constexpr int kMostDefaultWorkers = 16;

Turns& turns_for(std::string_view engine, int device, int count) {
  struct Engines {
    std::mutex mutex;
    std::map<std::pair<std::string_view, int>, Turns> turns;
  };
  Engines& engines = per_process<Engines>();
  const std::lock_guard lock(engines.mutex);
  return engines.turns.try_emplace({engine, device}, count).first->second;
}

}  // namespace

DecoderVerdict choose_decoder(const VideoIndex& index, Device device, DecoderChoice choice) {
  if (device.kind != Device::kCuda || index.software_only) return {};
  if (choice == DecoderChoice::kSoftware) return {false, "software decoding was asked for"};
  std::string refusal = index.first_image ? nvjpeg::refusal(device.index, *index.first_image)
                                          : nvdec::refusal(device.index, index.codec,
                                                           index.codec_name(), index.format);
  return {refusal.empty(), std::move(refusal)};
}

int worker_count(const Output& output) {
  int sessions = 0;
  if (output.device.kind == Device::kCuda) {
    const gpu::Scope scope(output.device.index);
    sessions = kSessionsPerEngine * nvdec::engine_count(output.device.index);
  }
  if (output.threads > 0) return output.threads;
  const int cores = std::min(usable_cores(), kMostDefaultWorkers);
  return output.decoder == DecoderChoice::kHybrid ? sessions + cores : std::max(sessions, cores);
}

Turns& nvdec_turns(int device) {
  return turns_for("nvdec", device, kSessionsPerEngine * nvdec::engine_count(device));
}

Turns& nvjpeg_turns(int device) { return turns_for("nvjpeg", device, kJpegGroupsAtOnce); }

}  // namespace frameloom
