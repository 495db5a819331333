#pragma once

#include "base/tracing.h"
#include "base/units.h"
#include "frameloom/error.h"
#include "frameloom/source.h"

namespace frameloom {

/// Reads one range into `buffer`, which only ever grows, and returns the filled part.
inline ByteView read_range(const Source& source, ByteRange range, Bytes& buffer) {
  if (range.offset < 0 || range.size < 0 || range.offset > source.size() - range.size) {
    throw MediaError(source.name(), "the file is cut off: its index points past its end");
  }
  const tracing::Span span(tracing::Kind::kRead, range.size, &source.name());
  const auto size = static_cast<std::size_t>(range.size);
  if (buffer.size() < size) buffer.resize(size);
  const ReadRequest request{range.offset, {buffer.data(), size}};
  source.read({&request, 1});
  return request.into;
}

/// With room for `spare` more bytes.
inline std::string read_all(const Source& source, std::size_t spare = 0) {
  std::string content;
  content.reserve(source.size() + spare);
  content.resize(source.size());
  const ReadRequest request{0, {reinterpret_cast<std::uint8_t*>(content.data()), content.size()}};
  source.read({&request, 1});
  return content;
}

}  // namespace frameloom
