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
  return std::max(sessions, std::min(usable_cores(), kMostDefaultWorkers));
}

NvdecTurn::NvdecTurn(int device, Cancel& cancel) : device_(device) {
  const int most = kSessionsPerEngine * nvdec::engine_count(device);
  Turns& turns = per_process<Turns>();
  for (;; cancel.check()) {
    std::unique_lock lock(turns.mutex);
    if (turns.freed.wait_for(lock, Cancel::kPollInterval,
                             [&] { return turns.taken[device] < most; })) {
      ++turns.taken[device];
      return;
    }
  }
}

NvdecTurn::~NvdecTurn() {
  Turns& turns = per_process<Turns>();
  const std::lock_guard lock(turns.mutex);
  --turns.taken[device_];
  turns.freed.notify_all();
}

}  // namespace frameloom
