// RFC 6386, 9.1; the VP9 bitstream specification, 6.2 and annex B.
#include "media/bitstream/vpx.h"

#include <array>
#include <vector>

#include "media/bitstream/bit_reader.h"

namespace frameloom {
namespace {

constexpr int kVp9SyncCode = 0x498342;
constexpr std::array kVp9Matrices = {Matrix::kUnspecified, Matrix::kBt470bg,  Matrix::kBt709,
                                     Matrix::kBt601,       Matrix::kSmpte240, Matrix::kBt2020,
                                     Matrix::kUnspecified, Matrix::kRgb};

std::vector<ByteView> split_superframe(ByteView packet) {
  const int marker = packet.back();
  const std::size_t count = (marker & 7) + 1;
  const std::size_t size_bytes = ((marker >> 3) & 3) + 1;
  const std::size_t index_bytes = 2 + count * size_bytes;
  if ((marker & 0xe0) != 0xc0 || packet.size() < index_bytes ||
      packet.last(index_bytes)[0] != marker) {
    return {packet};
  }
  const ByteView sizes = packet.last(index_bytes - 1);
  std::vector<ByteView> frames;
  for (std::size_t i = 0; i < count; ++i) {
    std::size_t size = 0;
    for (std::size_t byte = size_bytes; byte-- > 0;)
      size = size << 8 | sizes[i * size_bytes + byte];
    if (size > packet.size()) break;
    frames.push_back(packet.first(size));
    packet = packet.subspan(size);
  }
  return frames;
}

std::optional<SequenceInfo> read_key_frame(BitReader& bits, int profile) {
  if (bits.bits(24) != kVp9SyncCode) return {};
  PictureFormat format;
  if (profile >= 2) format.bit_depth = bits.flag() ? 12 : 10;
  format.color.matrix = kVp9Matrices[bits.bits(3)];
  const bool rgb = format.color.matrix == Matrix::kRgb;
  format.color.range = rgb || bits.flag() ? Range::kFull : Range::kLimited;
  if (profile % 2 == 1) {
    format.chroma_shift_x = rgb ? 0 : bits.bits(1);
    format.chroma_shift_y = rgb ? 0 : bits.bits(1);
    bits.skip(1);
  }
  format.size.width = bits.bits(16) + 1;
  format.size.height = bits.bits(16) + 1;
  if (!bits.ok()) return {};
  return SequenceInfo{format};
}

}  // namespace

PacketInfo inspect_vp8(ByteView packet) {
  if (packet.empty()) return {};
  return {.entry = (packet[0] & 1) == 0, .shown = (packet[0] & 0x10) != 0};
}

PacketInfo inspect_vp9(ByteView packet, std::optional<SequenceInfo>& sequence) {
  if (packet.empty()) return {};
  PacketInfo info{.shown = false};
  for (const ByteView frame : split_superframe(packet)) {
    BitReader bits(frame);
    if (bits.bits(2) != 2) return {};
    int profile = bits.bits(1);
    profile += 2 * bits.bits(1);
    if (profile == 3) bits.skip(1);
    const bool shows_existing = bits.flag();
    const bool key = !shows_existing && !bits.flag();
    info.shown |= shows_existing || bits.flag();
    if (!key || frame.data() != packet.data()) continue;
    bits.skip(1);
    if (const auto found = read_key_frame(bits, profile)) {
      sequence = found;
      info.entry = true;
    }
  }
  return info;
}

}  // namespace frameloom
