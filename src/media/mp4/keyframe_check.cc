#include "media/mp4/keyframe_check.h"

#include <algorithm>
#include <array>

#include "media/bitstream/byte_reader.h"
#include "media/bitstream/inspector.h"
#include "media/bitstream/nal.h"

namespace frameloom::mp4 {
namespace {

constexpr std::int32_t kHeadBytes = 256;

/// Inspects the start of a packet. Its last unit may be cut short, so the units are framed anew.
PacketInfo inspect_head(const VideoIndex& index, ByteView head) {
  if (index.nal_length_size == 0) return Inspector(index.codec, 0).inspect(head);
  Bytes units;
  for (ByteReader reader(head);
       reader.remaining() > static_cast<std::size_t>(index.nal_length_size);) {
    const std::uint64_t length = reader.number(index.nal_length_size);
    append_with_start_code(reader.take(std::min<std::uint64_t>(length, reader.remaining())), units);
  }
  return Inspector(index.codec, 0).inspect(units);
}

}  // namespace

std::vector<PacketInfo> inspect_heads(const VideoIndex& index, std::span<const Packet> packets) {
  std::vector<Bytes> heads(packets.size());
  std::vector<ReadRequest> requests;
  for (const Packet& packet : packets) {
    Bytes& head = heads[requests.size()];
    head.resize(std::min(packet.size, kHeadBytes));
    requests.push_back({packet.offset, head});
  }
  index.source->read(requests);
  std::vector<PacketInfo> infos(heads.size());
  std::ranges::transform(heads, infos.begin(),
                         [&](const Bytes& head) { return inspect_head(index, head); });
  return infos;
}

bool keyframes_stand_alone(const VideoIndex& index) {
  const std::vector<Packet>& packets = index.packets;
  const auto is_sync = [](const Packet& packet) { return packet.sync; };
  const auto second = std::find_if(packets.begin() + 1, packets.end(), is_sync);
  if (!uses_nal_units(index.codec) || second == packets.end()) return true;
  const auto heads = inspect_heads(index, std::array{packets.front(), *second});
  if (heads[1].shown && !heads[1].entry) return false;
  if (!heads[0].essential && !heads[1].essential) return true;
  const Packet& last = *std::find_if(packets.rbegin(), packets.rend(), is_sync);
  return heads[1].essential && inspect_heads(index, {&last, 1})[0].essential;
}

}  // namespace frameloom::mp4
