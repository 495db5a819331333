// The ceiling for a workload: warm decoders fed from memory, with the unwanted non-reference
// pictures already dropped and no picture read back.
//
//   decode_limit DEVICE THREADS < requests
//
// Prints the seconds that all requests took.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <iostream>
#include <map>

#include "base/gpu.h"
#include "base/process.h"
#include "decode/decoder.h"
#include "exec/task.h"
#include "media/bitstream/inspector.h"
#include "media/open_index.h"
#include "media/packet_reader.h"
#include "plan/plan.h"
#include "requests.h"

namespace frameloom {
namespace {

class Discard final : public PictureSink {
  Answer offer(DecodePos /*pos*/) override { return Answer::kDiscard; }
  void take(DecodePos /*pos*/, const Surface& /*surface*/) override {}
  Stream stream() const override { return nullptr; }
};

struct Unit {
  Bytes bytes;
  bool reference;
  bool shown;
};

struct LoadedVideo {
  std::shared_ptr<const VideoIndex> index;
  std::map<DecodePos, Unit> units;

  void load(const Run& run) {
    const auto reader = PacketReader::open(*index);
    Inspector inspector(index->codec, index->nal_length_size);
    for (DecodePos pos = run.first; pos <= run.last; ++pos) {
      if (units.contains(pos) && pos != run.first) continue;
      const PacketInfo info = inspector.inspect(reader->get(pos, Cancel::current()));
      const ByteView sets = info.entry ? index->parameter_sets_due(pos, pos) : ByteView();
      const ByteView unit = inspector.elementary_unit(sets).value();
      units[pos] = {{unit.begin(), unit.end()}, info.reference, info.shown};
    }
  }
};

struct LoadedRun {
  Run run;
  const LoadedVideo* video;
};

Stats decode(const LoadedRun& loaded, Device device, int threads) {
  const Run& run = loaded.run;
  const auto scope = gpu::scope_of(device);
  const auto decoder = scope ? nvdec::open_decoder(device.index, *run.index)
                             : open_software_decoder(*run.index, threads, true);
  Discard discard;
  for (DecodePos pos = run.first; pos <= run.last; ++pos) {
    const Unit& unit = loaded.video->units.at(pos);
    if (unit.reference || !run.wanted_at(pos).empty())
      decoder->send({unit.bytes, pos, unit.shown}, discard);
  }
  decoder->drain(discard);
  Stats stats;
  decoder->verify(stats);
  return stats;
}

double measure(Device device, int threads) {
  Cancel cancel;
  std::map<std::filesystem::path, LoadedVideo> videos;
  std::vector<LoadedRun> runs;
  std::int64_t packets = 0;
  for (const auto& [path, numbers] : read_requests()) {
    LoadedVideo& video = videos[std::filesystem::canonical(path)];
    if (!video.index) video.index = open_index(open_source(path), std::nullopt, cancel);
    Request request{video.index};
    for (const std::int64_t number : numbers) request.frames.push_back(video.index->frame(number));
    for (Run& run : plan_runs({&request, 1})) {
      video.load(run);
      packets += run.packets();
      runs.push_back({std::move(run), &video});
    }
  }
  std::ranges::stable_sort(runs, std::greater(), [](auto& one) { return one.run.packets(); });
  std::atomic<std::int64_t> created = 0;
  const auto decode_first = [&](std::size_t count) {
    const auto start = std::chrono::steady_clock::now();
    parallel_for(std::min(count, runs.size()), threads, cancel, [&](std::size_t i) {
      const Run& run = runs[i].run;
      const int own_threads = threads_per_run(run.index->format, run.packets(), packets, threads);
      created += decode(runs[i], device, own_threads).decoders_created;
    });
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  // Short runs create their NVDEC sessions a few at a time.
  const bool on_gpu = device.kind == Device::kCuda;
  for (int warming = 0; warming < (on_gpu ? 2 * threads : 1); ++warming) {
    decode_first(static_cast<std::size_t>(threads) * (on_gpu ? 3 : 1));
    if (created.exchange(0) == 0) break;
  }
  return decode_first(runs.size());
}

}  // namespace
}  // namespace frameloom

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: decode_limit DEVICE THREADS < requests");
  fmt::print("{}\n", frameloom::measure(frameloom::parse_device(argv[1]), std::stoi(argv[2])));
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
