// The AV1 bitstream specification, 5.3, 5.5 and 5.9.
#include "media/bitstream/av1.h"

#include "media/bitstream/byte_reader.h"

namespace frameloom {
namespace {

constexpr int kSequenceHeader = 1;
constexpr int kFrameHeader = 3;
constexpr int kFrame = 6;
constexpr int kKeyFrame = 0;
constexpr int kSwitchFrame = 3;

std::uint64_t read_leb128(ByteReader& reader) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 56; shift += 7) {
    const std::uint64_t byte = reader.u8();
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) break;
  }
  return value;
}

void read_color_config(BitReader& bits, int profile, PictureFormat& format) {
  if (bits.flag()) format.bit_depth = profile == 2 && bits.flag() ? 12 : 10;
  format.grey = profile != 1 && bits.flag();
  Color& color = format.color;
  if (bits.flag()) {
    color.primaries = static_cast<Primaries>(bits.bits(8));
    color.transfer = static_cast<Transfer>(bits.bits(8));
    color.matrix = static_cast<Matrix>(bits.bits(8));
  }
  const bool srgb = !format.grey && color.primaries == Primaries::kBt709 &&
                    color.transfer == Transfer{13} && color.matrix == Matrix::kRgb;
  color.range = srgb || bits.flag() ? Range::kFull : Range::kLimited;
  if (srgb || profile == 1 || format.grey) {
    format.chroma_shift_x = format.chroma_shift_y = 0;
  } else if (profile == 2) {
    const bool stated = format.bit_depth == 12;
    format.chroma_shift_x = stated ? bits.bits(1) : 1;
    format.chroma_shift_y = stated && format.chroma_shift_x == 1 ? bits.bits(1) : 0;
  }
}

}  // namespace

void Av1Inspector::skip_operating_points(BitReader& bits) {
  int delay_bits = 0;
  if (bits.flag()) {  // timing_info
    bits.skip(64);
    if (bits.flag()) bits.golomb();
    layout_.has_decoder_model = bits.flag();
    if (layout_.has_decoder_model) {
      delay_bits = bits.bits(5) + 1;
      bits.skip(42);
    }
  }
  const bool has_display_delay = bits.flag();
  for (int points = bits.bits(5) + 1; points > 0; --points) {
    bits.skip(12);
    if (bits.bits(5) > 7) bits.skip(1);
    if (layout_.has_decoder_model && bits.flag()) bits.skip(2 * delay_bits + 1);
    if (has_display_delay && bits.flag()) bits.skip(4);
  }
}

void Av1Inspector::read_coding_tools(BitReader& bits) {
  if (bits.flag()) {
    layout_.frame_id_bits = bits.bits(4) + 3;
    layout_.frame_id_bits += bits.bits(3);
  }
  bits.skip(7);
  const bool has_order_hint = bits.flag();
  if (has_order_hint) bits.skip(2);
  layout_.screen_content_tools = bits.flag() ? 2 : bits.bits(1);
  if (layout_.screen_content_tools > 0) layout_.integer_motion = bits.flag() ? 2 : bits.bits(1);
  if (has_order_hint) layout_.order_hint_bits = bits.bits(3) + 1;
}

void Av1Inspector::read_sequence_header(BitReader bits) {
  layout_ = {};
  const int profile = bits.bits(3);
  bits.skip(1);
  layout_.still_picture = bits.flag();
  layout_.still_picture ? bits.skip(5) : skip_operating_points(bits);
  const int width_bits = bits.bits(4) + 1;
  const int height_bits = bits.bits(4) + 1;
  PictureFormat format;
  format.size.width = bits.bits(width_bits) + 1;
  format.size.height = bits.bits(height_bits) + 1;
  layout_.still_picture ? bits.skip(3) : read_coding_tools(bits);
  bits.skip(3);
  read_color_config(bits, profile, format);
  sequence_ = bits.ok() ? std::optional(SequenceInfo{format}) : std::nullopt;
}

Av1Inspector::Frame Av1Inspector::read_frame_header(BitReader bits) const {
  if (layout_.still_picture) return {.shown_key = true};
  // Showing an existing key frame refreshes every reference, and showing any is nearly free.
  if (bits.flag()) return {};
  const int type = bits.bits(2);
  const bool shown = bits.flag();
  if (type == kKeyFrame) return {.shown_key = shown};
  if (!sequence_ || layout_.has_decoder_model || type == kSwitchFrame || !shown) return {};
  const bool error_resilient = bits.flag();
  bits.skip(1);  // disable_cdf_update
  const int screen =
      layout_.screen_content_tools == 2 ? bits.bits(1) : layout_.screen_content_tools;
  if (screen == 1 && layout_.integer_motion == 2) bits.skip(1);
  bits.skip(layout_.frame_id_bits + 1 + layout_.order_hint_bits);
  if (type == 1 && !error_resilient) bits.skip(3);  // primary_ref_frame
  // Decoders check that frame ids advance without long gaps.
  return {.refreshes = bits.bits(8) != 0 || !bits.ok() || layout_.frame_id_bits > 0};
}

PacketInfo Av1Inspector::inspect(ByteView packet) {
  PacketInfo info{.reference = false};
  int frames = 0;
  ByteReader reader(packet);
  while (reader.remaining() > 0) {
    const int header = reader.u8();
    if ((header & 4) != 0) reader.u8();
    const BitReader payload(
        reader.take((header & 2) != 0 ? read_leb128(reader) : reader.remaining()));
    const int type = (header >> 3) & 15;
    if (type == kSequenceHeader) {
      read_sequence_header(payload);
      info.essential = true;
    } else if (type == kFrame || type == kFrameHeader) {
      const Frame frame = read_frame_header(payload);
      if (frames++ == 0) info.entry = frame.shown_key;
      info.reference |= frame.refreshes;
    }
  }
  info.reference |= frames == 0 || !reader.ok();
  return info;
}

}  // namespace frameloom
