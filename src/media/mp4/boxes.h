// The box structure of ISO/IEC 14496-12.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string_view>
#include <vector>

#include "media/bitstream/byte_reader.h"

namespace frameloom::mp4 {

/// The file is outside what this reader knows for certain, so libavformat must scan it.
struct NotUnderstood : std::exception {};

inline void expect(bool understood) {
  if (!understood) throw NotUnderstood();
}

struct Box {
  std::string_view type;
  ByteView body;

  std::vector<Box> children() const;
  std::optional<Box> find(std::string_view child_type) const;
  /// Throws NotUnderstood if there is none.
  Box child(std::string_view child_type) const;

  int version() const { return body.empty() ? 0 : body[0]; }
  /// The fields of a full box, after its version and flags.
  ByteReader fields() const;
};

struct BoxHeader {
  std::string_view type;
  /// With the header.
  std::uint64_t size = 0;
  std::uint64_t header_size = 0;
};
/// `start` is the first 16 bytes of a box, or fewer if only `available` remain in its parent.
std::optional<BoxHeader> read_box_header(ByteView start, std::uint64_t available);

}  // namespace frameloom::mp4
