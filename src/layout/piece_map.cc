#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "base/varint.h"
#include "frameloom/error.h"
#include "layout/piece.h"

namespace frameloom::layout {
namespace {

constexpr int kMapVersion = 1;

/// Writer and Reader let one list of fields serve both directions.
struct Writer : VarintWriter {
  void field(const auto& value, std::int64_t from = 0) {
    number(static_cast<std::int64_t>(value) - from);
  }
  void decibels(float value) { number(static_cast<std::int64_t>(std::floor(value * 100))); }
  void length(const auto& list) { number(std::ssize(list)); }
};

struct Reader : VarintReader {
  using VarintReader::VarintReader;

  template <class T>
  void field(T& value, std::int64_t from = 0) {
    value = static_cast<T>(number() + from);
  }
  void decibels(float& value) { value = static_cast<float>(number()) / 100; }
  void length(auto& list) { list.resize(count()); }
};

void transfer_strip(auto& archive, auto& map) {
  const auto each = [&](auto&... fields) { (archive.field(fields), ...); };
  auto& strip = map.strip;
  auto& format = map.format;
  each(strip.region.height, strip.region.width, strip.content.height, strip.content.width,
       strip.exact, strip.software_only, format.size.height, format.size.width, format.bit_depth,
       format.chroma_shift_x, format.chroma_shift_y, format.smooth_chroma, format.color.matrix,
       format.color.range, format.color.transfer, format.color.primaries, map.nal_length_size);
  archive.length(map.parameter_sets);
  for (auto& byte : map.parameter_sets) each(byte);
  archive.length(strip.frames);
  for (FrameNumber before; auto& frame : strip.frames) {
    archive.field(frame.value, before.value);
    before = frame;
  }
  archive.length(strip.psnr);
  for (auto& psnr : strip.psnr) archive.decibels(psnr);
  archive.length(strip.corners);
  for (auto& corner : strip.corners) each(corner.left, corner.top);
  archive.length(map.packets);
  for (StoredPacket before; auto& packet : map.packets) {
    archive.field(packet.bytes.offset, before.bytes.end());
    archive.field(packet.picture.value, before.picture.value);
    each(packet.bytes.size, packet.hash, packet.key, packet.disposable);
    before = packet;
  }
}

void transfer(auto& archive, auto& map) {
  archive.length(map.strips);
  for (auto& strip : map.strips) transfer_strip(archive, strip);
  archive.length(map.learnt);
  for (auto& learnt : map.learnt) archive.field(learnt);
  archive.field(map.packet_sizes);
}

bool is_whole(const StripMap& map) {
  const Strip& strip = map.strip;
  const std::size_t count = strip.frames.size();
  const auto in_range = [&](const StoredPacket& packet) {
    return static_cast<std::size_t>(packet.picture.value) < count;
  };
  return count > 0 && map.packets.size() == count && map.packets.front().key &&
         std::ranges::all_of(map.packets, in_range) &&
         strip.psnr.size() == (map.parameter_sets.empty() ? 0 : count) &&
         (strip.corners.empty() || strip.corners.size() == count);
}

}  // namespace

std::string PieceMap::encode() const {
  Writer writer;
  writer.number(kMapVersion);
  transfer(writer, *this);
  return std::move(writer.bytes);
}

PieceMap PieceMap::decode(std::string_view bytes, const std::string& file) {
  PieceMap map;
  try {
    Reader reader(bytes);
    if (const std::int64_t version = reader.number(); version != kMapVersion) {
      throw DataError(file, fmt::format("its map has version {}, and this Frameloom reads {}",
                                        version, kMapVersion));
    }
    transfer(reader, map);
  } catch (const std::length_error&) {
    throw DataError(file, "its map ends early");
  }
  if (!std::ranges::all_of(map.strips, is_whole)) throw DataError(file, "its map is damaged");
  return map;
}

std::uint64_t hash_of_packet_sizes(const VideoIndex& index) {
  VarintWriter sizes;
  for (const Packet& packet : index.packets) sizes.number(packet.size);
  return hash64(bytes_of(sizes.bytes));
}

}  // namespace frameloom::layout
