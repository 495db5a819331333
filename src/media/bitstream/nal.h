// NAL units of H.264 and HEVC, in either framing.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "base/units.h"
#include "media/bitstream/codec.h"

namespace frameloom {

/// Splits a packet whose units are prefixed by `length_size` bytes, or by start codes if that is 0.
/// Units are not empty. Returns false if a length runs past the packet.
bool split_nal_units(ByteView packet, int length_size, std::vector<ByteView>& units);

void append_with_start_code(ByteView unit, Bytes& stream);

/// The first `most` bytes of `escaped`, less the bytes that prevent start code emulation.
Bytes unescape(ByteView escaped, std::size_t most);

int nal_type(Codec codec, ByteView unit);
bool is_parameter_set(Codec codec, ByteView unit);
bool is_sequence_parameter_set(Codec codec, ByteView unit);
bool is_access_unit_delimiter(Codec codec, ByteView unit);

struct NalConfig {
  int length_size = 0;
  /// With start codes.
  Bytes parameter_sets;
};
/// Reads an avcC or hvcC record, or parameter sets with start codes. Nothing if it is malformed.
std::optional<NalConfig> parse_nal_config(Codec codec, ByteView extradata);

}  // namespace frameloom
