#include "exec/task.h"

#include <algorithm>

namespace frameloom {
namespace {

constexpr std::size_t kMostImagesTogether = 32;
constexpr std::size_t kMostPictureBytesTogether = 24 << 20;

}  // namespace

std::vector<Task> make_tasks(std::vector<Run> runs, const Output& output) {
  const bool engines =
      output.device.kind == Device::kCuda && output.decoder != DecoderChoice::kSoftware;
  std::vector<Task> tasks;
  std::optional<std::size_t> group;
  std::size_t group_bytes = 0;
  for (Run& run : runs) {
    const auto& image = run.index->first_image;
    // A task reads its images one after another, which is too slow for remote ones.
    const bool joins = engines && image && image->plain_jpeg && !run.index->source->remote();
    const std::size_t bytes = run.index->format.bytes();
    if (joins && group && tasks[*group].companions.size() + 1 < kMostImagesTogether &&
        group_bytes + bytes <= kMostPictureBytesTogether) {
      tasks[*group].companions.push_back(std::move(run));
      group_bytes += bytes;
      continue;
    }
    if (joins) {
      group = tasks.size();
      group_bytes = bytes;
    }
    tasks.push_back({std::move(run)});
  }
  return tasks;
}

int threads_per_run(const PictureFormat& format, std::int64_t packets, std::int64_t all_packets,
                    int threads) {
  // Frame threads scale poorly past this, and cost more than they give on a few small pictures.
  constexpr std::int64_t kMostThreads = 8;
  constexpr std::int64_t kBytesWorthAThread = 2 << 20;
  const std::int64_t share = (packets * threads + all_packets / 2) / all_packets;
  const auto bytes = static_cast<std::int64_t>(format.bytes()) * packets;
  return static_cast<int>(std::max<std::int64_t>(
      1, std::min({share, kMostThreads, bytes / kBytesWorthAThread, packets / 2})));
}

}  // namespace frameloom
