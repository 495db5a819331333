#include "media/truncation.h"

#include <algorithm>
#include <string>
#include <string_view>

namespace frameloom {
namespace {

using namespace std::string_view_literals;

std::string read_text(BlockReader& file, std::int64_t offset, std::size_t size) {
  Bytes bytes(size);
  bytes.resize(file.read(offset, bytes));
  return {bytes.begin(), bytes.end()};
}

std::uint64_t little_endian(std::string_view text, std::size_t at, std::size_t bytes) {
  std::uint64_t value = 0;
  while (at + bytes <= text.size() && bytes-- > 0)
    value = value << 8 | static_cast<std::uint8_t>(text[at + bytes]);
  return value;
}

/// The file must end with a whole page that is flagged as the last of its stream.
bool ogg_ends_early(BlockReader& file, std::int64_t size) {
  constexpr std::int64_t kLongestPage = 65307;
  constexpr std::size_t kFixedHeader = 27;
  const std::string tail =
      read_text(file, std::max<std::int64_t>(0, size - kLongestPage), kLongestPage);
  for (std::size_t page = 0; (page = tail.find("OggS", page)) != tail.npos; ++page) {
    const std::uint64_t segments = little_endian(tail, page + 26, 1);
    std::size_t end = page + kFixedHeader + segments;
    for (std::size_t i = 0; i < segments; ++i)
      end += little_endian(tail, page + kFixedHeader + i, 1);
    if (end == tail.size() && (little_endian(tail, page + 5, 1) & 4) != 0) return false;
  }
  return true;
}

/// Whether the file ends within a picture or an extension. Some writers leave out the trailer.
bool gif_ends_early(BlockReader& file, std::int64_t size) {
  const auto byte = [&](std::int64_t at) {
    return static_cast<int>(little_endian(read_text(file, at, 1), 0, 1));
  };
  const auto palette_bytes = [](int flags) { return (flags & 0x80) != 0 ? 6 << (flags & 7) : 0; };
  std::int64_t at = 13 + palette_bytes(byte(10));
  while (at < size && (byte(at) == ',' || byte(at) == '!')) {
    at += byte(at) == '!' ? 2 : 11 + (at + 9 < size ? palette_bytes(byte(at + 9)) : 0);
    while (at < size && byte(at) != 0) at += 1 + byte(at);
    ++at;
  }
  return at > size;
}

}  // namespace

bool ends_early(BlockReader& file, std::int64_t size, std::int64_t payload_end) {
  const std::string head = read_text(file, 0, 4096);
  const auto actual = static_cast<std::uint64_t>(size);
  if (head.starts_with("RIFF")) {
    // Writers that cannot seek back leave a placeholder as the size.
    const std::uint64_t stated = little_endian(head, 4, 4);
    return stated != UINT32_MAX && stated + 8 > actual;
  }
  if (head.starts_with("\x30\x26\xb2\x75")) {
    const std::size_t properties = head.find("\xa1\xdc\xab\x8c\x47\xa9\xcf\x11"sv);
    const bool broadcast = (little_endian(head, properties + 88, 1) & 1) != 0;
    return properties != head.npos && !broadcast &&
           little_endian(head, properties + 40, 8) > actual;
  }
  if (head.starts_with("GIF8")) return gif_ends_early(file, size);
  if (head.starts_with("YUV4MPEG2")) return payload_end < size;
  return head.starts_with("OggS") && ogg_ends_early(file, size);
}

}  // namespace frameloom
