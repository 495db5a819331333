#include "media/bitstream/nal.h"

#include <array>
#include <cstring>

#include "media/bitstream/byte_reader.h"

namespace frameloom {
namespace {

constexpr std::array<std::uint8_t, 4> kStartCode{0, 0, 0, 1};

/// The offset of the first 00 00 01, or the size.
std::size_t find_start_code(ByteView bytes) {
  for (std::size_t at = 2; at < bytes.size(); ++at) {
    const void* one = std::memchr(&bytes[at], 1, bytes.size() - at);
    if (one == nullptr) break;
    at = static_cast<const std::uint8_t*>(one) - bytes.data();
    if (bytes[at - 1] == 0 && bytes[at - 2] == 0) return at - 2;
  }
  return bytes.size();
}

void split_at_start_codes(ByteView rest, std::vector<ByteView>& units) {
  for (std::size_t code = find_start_code(rest); code < rest.size();) {
    rest = rest.subspan(code + 3);
    code = find_start_code(rest);
    ByteView unit = rest.first(code);
    while (!unit.empty() && unit.back() == 0) unit = unit.first(unit.size() - 1);
    if (!unit.empty()) units.push_back(unit);
  }
}

void append_listed_units(ByteReader& record, Codec codec, int count, Bytes& stream) {
  while (count-- > 0 && record.ok()) {
    const ByteView unit = record.take(record.u16());
    if (!unit.empty() && is_parameter_set(codec, unit)) append_with_start_code(unit, stream);
  }
}

}  // namespace

bool split_nal_units(ByteView packet, int length_size, std::vector<ByteView>& units) {
  units.clear();
  if (length_size == 0) {
    split_at_start_codes(packet, units);
    return true;
  }
  ByteReader reader(packet);
  while (reader.remaining() > static_cast<std::size_t>(length_size)) {
    const ByteView unit = reader.take(reader.number(length_size));
    if (!unit.empty()) units.push_back(unit);
  }
  return reader.ok();
}

void append_with_start_code(ByteView unit, Bytes& stream) {
  stream.insert(stream.end(), kStartCode.begin(), kStartCode.end());
  stream.insert(stream.end(), unit.begin(), unit.end());
}

Bytes unescape(ByteView escaped, std::size_t most) {
  Bytes plain;
  plain.reserve(std::min(most, escaped.size()));
  int zeros = 0;
  for (const std::uint8_t byte : escaped) {
    if (plain.size() == most) break;
    if (zeros < 2 || byte != 3) plain.push_back(byte);
    zeros = byte == 0 ? zeros + 1 : 0;
  }
  return plain;
}

int nal_type(Codec codec, ByteView unit) {
  return codec == Codec::kH264 ? unit[0] & 0x1f : (unit[0] >> 1) & 0x3f;
}

bool is_parameter_set(Codec codec, ByteView unit) {
  const int type = nal_type(codec, unit);
  return codec == Codec::kH264 ? type == 7 || type == 8 : type >= 32 && type <= 34;
}

bool is_sequence_parameter_set(Codec codec, ByteView unit) {
  return nal_type(codec, unit) == (codec == Codec::kH264 ? 7 : 33);
}

bool is_access_unit_delimiter(Codec codec, ByteView unit) {
  return nal_type(codec, unit) == (codec == Codec::kH264 ? 9 : 35);
}

std::optional<NalConfig> parse_nal_config(Codec codec, ByteView extradata) {
  NalConfig config;
  if (extradata.size() < 4 || find_start_code(extradata) <= 1) {
    std::vector<ByteView> units;
    split_at_start_codes(extradata, units);
    for (const ByteView unit : units) {
      if (is_parameter_set(codec, unit)) append_with_start_code(unit, config.parameter_sets);
    }
    return config;
  }
  ByteReader record(extradata);
  record.take(codec == Codec::kH264 ? 4 : 21);
  config.length_size = (record.u8() & 3) + 1;
  if (codec == Codec::kH264) {
    append_listed_units(record, codec, record.u8() & 0x1f, config.parameter_sets);
    append_listed_units(record, codec, record.u8(), config.parameter_sets);
  } else {
    for (int arrays = record.u8(); arrays > 0; --arrays) {
      record.u8();
      append_listed_units(record, codec, record.u16(), config.parameter_sets);
    }
  }
  if (!record.ok()) return std::nullopt;
  return config;
}

}  // namespace frameloom
