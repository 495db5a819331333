// RFC 6386, 9.1; the VP9 bitstream specification, 6.2 and annex B.
#include "media/bitstream/vpx.h"

#include <algorithm>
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

PictureFormat read_vp9_colors(BitReader& bits, int profile) {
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
  return format;
}

std::optional<Vp9Frame> read_frame_header(BitReader bits) {
  if (bits.bits(2) != 2) return {};
  int profile = bits.bits(1);
  profile += 2 * bits.bits(1);
  if (profile == 3) bits.skip(1);
  if (bits.flag()) return Vp9Frame{.shows_slot = bits.bits(3)};
  const bool key = !bits.flag();
  Vp9Frame frame{.shown = bits.flag(), .refreshed_slots = 0xff};
  const bool error_resilient = bits.flag();
  const bool intra_only = !key && !frame.shown && bits.flag();
  if (!key && !error_resilient) bits.skip(2);  // reset_frame_context
  if ((key || intra_only) && bits.bits(24) != kVp9SyncCode) return {};
  if (key) {
    PictureFormat format = read_vp9_colors(bits, profile);
    format.size.width = bits.bits(16) + 1;
    format.size.height = bits.bits(16) + 1;
    frame.sequence = {format};
  } else {
    if (intra_only && profile > 0) read_vp9_colors(bits, profile);
    frame.refreshed_slots = bits.bits(8);
  }
  return bits.ok() ? std::optional(frame) : std::nullopt;
}

}  // namespace

PacketInfo inspect_vp8(ByteView packet) {
  if (packet.empty()) return {};
  return {.entry = (packet[0] & 1) == 0, .shown = (packet[0] & 0x10) != 0};
}

std::vector<Vp9Frame> vp9_frames(ByteView packet) {
  std::vector<Vp9Frame> frames;
  if (packet.empty()) return frames;
  for (const ByteView bytes : split_superframe(packet)) {
    const auto frame = read_frame_header(BitReader(bytes));
    if (!frame) return {};
    frames.push_back(*frame);
  }
  return frames;
}

PacketInfo inspect_vp9(ByteView packet, std::optional<SequenceInfo>& sequence) {
  const std::vector<Vp9Frame> frames = vp9_frames(packet);
  if (frames.empty()) return {};
  if (frames.front().sequence) sequence = frames.front().sequence;
  return {.entry = frames.front().sequence.has_value(),
          .shown = std::ranges::any_of(frames, &Vp9Frame::shown)};
}

}  // namespace frameloom
