#include "exec/decoder_choice.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>

#include "base/gpu.h"
#include "base/process.h"
#include "decode/decoder.h"

namespace frameloom {
namespace {

constexpr int kSessionsPerEngine = 2;
/// Each software worker holds some 40 MB at 1080p.
constexpr int kMostDefaultWorkers = 16;

struct Turns {
  std::mutex mutex;
  std::condition_variable freed;
  std::map<int, int> taken;
};

}  // namespace

DecoderVerdict choose_decoder(const VideoIndex& index, Device device, DecoderChoice choice) {
  if (device.kind != Device::kCuda) return {};
  if (choice == DecoderChoice::kSoftware) return {false, "software decoding was asked for"};
  std::string refusal = nvdec::refusal(device.index, index.codec, index.codec_name(), index.format);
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

NvdecTurn take_nvdec_turn(int device, bool wait, Cancel& cancel) {
  const int most = kSessionsPerEngine * nvdec::engine_count(device);
  Turns& turns = per_process<Turns>();
  const auto patience = Cancel::kPollInterval * (wait ? 1 : 0);
  for (;; cancel.check()) {
    std::unique_lock lock(turns.mutex);
    if (turns.freed.wait_for(lock, patience, [&] { return turns.taken[device] < most; })) {
      ++turns.taken[device];
      break;
    }
    if (!wait) return nullptr;
  }
  return {&turns, [device](Turns* all) {
            const std::lock_guard lock(all->mutex);
            --all->taken[device];
            all->freed.notify_all();
          }};
}

}  // namespace frameloom
