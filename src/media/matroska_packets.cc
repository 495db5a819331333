#include "media/matroska_packets.h"

#include "media/matroska_blocks.h"

namespace frameloom::matroska {
namespace {

constexpr std::size_t kExamples = 8;
/// Looking at the clock takes a tenth as long as a small block does.
constexpr std::size_t kBlocksPerCheck = 16;

}  // namespace

bool walk_packets(libav::Demuxer& demuxer, const VideoIndex& index, Cancel& cancel,
                  const std::function<void(const AVPacket&, std::int64_t)>& add) {
  struct Example {
    std::int64_t pos, size, time, duration;
  };
  std::vector<Example> examples;
  for (const AVPacket* read = nullptr; examples.size() < kExamples && (read = demuxer.next());) {
    cancel.check();
    if (read->stream_index == index.stream)
      examples.push_back({read->pos, read->size, read->pts, read->duration});
  }
  if (examples.empty() || !demuxer.error().empty()) return false;

  std::optional<std::int64_t> usual_duration;
  const auto packet = libav::own(av_packet_alloc());
  const auto take = [&](const Block& block) {
    if (index.packets.size() % kBlocksPerCheck == 0) cancel.check();
    if (const std::size_t i = index.packets.size(); i < examples.size()) {
      if (!block.duration && !usual_duration) usual_duration = examples[i].duration;
      if (block.payload.size != examples[i].size || block.time != examples[i].time ||
          (block.duration ? block.duration : usual_duration) != examples[i].duration)
        return false;
    }
    if (!block.duration && !usual_duration) return false;
    check_packet_size(index.name(), block.payload.size);
    packet->data = const_cast<std::uint8_t*>(demuxer.bytes().view(block.payload).data());
    packet->size = static_cast<int>(block.payload.size);
    packet->pts = block.time;
    packet->duration = block.duration ? *block.duration : *usual_duration;
    add(*packet, block.payload.offset);
    // Only a track that starts with no true keyframe needs the container's flags.
    return index.packets.front().sync;
  };
  return walk_blocks(*index.source, demuxer.bytes(),
                     {examples.front().pos, demuxer.context().nb_streams}, take);
}

}  // namespace frameloom::matroska
