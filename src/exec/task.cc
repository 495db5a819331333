#include "exec/task.h"

#include <algorithm>

namespace frameloom {
namespace {

constexpr std::size_t kMostImagesTogether = 32;
constexpr std::size_t kMostPictureBytesTogether = 24 << 20;
constexpr std::int64_t kShardBytesTogether = 8 << 20;

/// A frame of a shard is too little work for a task, so neighbours in the tensor share one.
void add_shard_tasks(std::span<Run> runs, std::vector<Task>& tasks) {
  std::ranges::sort(runs, {}, [](const Run& run) {
    return std::pair(run.wanted.front().sample, run.wanted.front().frame);
  });
  for (std::int64_t room = 0; Run & run : runs) {
    const std::int64_t bytes = std::ssize(run.wanted) * run.index->packet(run.first).size;
    if (room <= 0) {
      room = kShardBytesTogether;
      tasks.push_back({std::move(run)});
    } else {
      tasks.back().companions.push_back(std::move(run));
    }
    room -= bytes;
  }
}

}  // namespace

bool uses_engines(const Output& output) {
  return output.device.kind == Device::kCuda && output.decoder != DecoderChoice::kSoftware;
}

std::vector<Task> make_tasks(std::vector<Run> runs, const Output& output) {
  const bool engines = uses_engines(output);
  std::vector<Task> tasks;
  std::optional<std::size_t> group;
  std::size_t group_bytes = 0;
  // Remote bytes are fetched ahead only for a task's first run.
  const auto shards = std::stable_partition(runs.begin(), runs.end(), [](const Run& run) {
    return !run.index->is_shard() || run.index->source->remote();
  });
  for (Run& run : std::span(runs.begin(), shards)) {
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
  add_shard_tasks({shards, runs.end()}, tasks);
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
