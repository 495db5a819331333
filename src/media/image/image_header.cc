#include "media/image/image_header.h"

#include <algorithm>
#include <string_view>

#include "frameloom/error.h"
#include "media/bitstream/byte_reader.h"
#include "media/track_draft.h"

namespace frameloom {
namespace {

using namespace std::string_view_literals;

constexpr int kMostSegments = 1 << 16;
constexpr std::int64_t kLongestExif = 64 << 10;
constexpr Color kFullRgb{Matrix::kRgb, Range::kFull};

std::string_view text(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// 0 past the end.
std::uint32_t number(ByteView bytes, std::size_t at, std::size_t size, bool big_endian) {
  std::uint32_t value = 0;
  for (std::size_t i = 0; i < size && at + size <= bytes.size(); ++i)
    value = value << 8 | bytes[at + (big_endian ? i : size - 1 - i)];
  return value;
}

/// Tag 274 of the first TIFF directory. Viewers show the picture as stored if it is missing or odd.
Orientation exif_orientation(ByteView tiff) {
  constexpr auto kByValue = std::to_array<Orientation>({{},
                                                        {},
                                                        {false, true, false},
                                                        {false, true, true},
                                                        {false, false, true},
                                                        {true, false, false},
                                                        {true, true, false},
                                                        {true, true, true},
                                                        {true, false, true}});
  if (text(tiff).starts_with("Exif\0\0"sv)) tiff = tiff.subspan(6);
  const bool big = text(tiff).starts_with("MM");
  const std::size_t directory = number(tiff, 4, 4, big);
  for (std::size_t i = 0; i < number(tiff, directory, 2, big); ++i) {
    const std::size_t entry = directory + 2 + 12 * i;
    if (number(tiff, entry, 2, big) != 274) continue;
    constexpr std::uint32_t kLong = 4;
    const std::uint32_t value =
        number(tiff, entry + 8, number(tiff, entry + 2, 2, big) == kLong ? 4 : 2, big);
    return value < kByValue.size() ? kByValue[value] : Orientation();
  }
  return {};
}

/// ITU-T T.81, B.2.2. Returns the number of components.
int read_jpeg_frame(ByteReader frame, ImageHeader& header) {
  PictureFormat& format = header.format;
  format.bit_depth = frame.u8();
  format.size.height = frame.u16();
  format.size.width = frame.u16();
  const int components = frame.u8();
  const ByteView fields = frame.take(components == 1 ? 3 : 9);
  const int luma = fields.empty() ? 0x11 : fields[1];
  format.grey = components == 1;
  format.chroma_shift_x = luma >> 4 == 2 ? 1 : 0;
  format.chroma_shift_y = (luma & 15) == 2 ? 1 : 0;
  format.color = {Matrix::kBt601, Range::kFull};
  format.smooth_chroma = true;
  const bool usual_sampling = luma == 0x11 || luma == 0x21 || luma == 0x22;
  const bool ycbcr = components == 3 && !fields.empty() && fields[0] != 'R' && fields[4] == 0x11 &&
                     fields[7] == 0x11;
  header.plain_jpeg =
      format.bit_depth == 8 && ((format.grey && luma == 0x11) || (ycbcr && usual_sampling));
  return components;
}

void read_jpeg(const Peek& peek, ImageHeader& header) {
  bool baseline = false;
  bool stores_rgb = false;
  bool has_exif = false;
  int components = 0;
  std::int64_t at = 2;
  for (int count = 0; count < kMostSegments; ++count) {
    const ByteView start = peek(at, 5);
    if (start.size() < 5) break;
    const int marker = start[1];
    // Fill bytes, markers with no length, and the stray bytes that decoders step over.
    if (start[0] != 0xff || marker == 0xff || marker <= 1 || (marker >= 0xd0 && marker <= 0xd7)) {
      ++at;
      continue;
    }
    if (marker == 0xda) {
      header.plain_jpeg = header.plain_jpeg && baseline && !stores_rgb && start[4] == components;
      return;
    }
    const std::int64_t length = number(start, 2, 2, true);
    if (marker >= 0xc0 && marker <= 0xcf && marker != 0xc4 && marker != 0xc8 && marker != 0xcc) {
      components = read_jpeg_frame(ByteReader(peek(at + 4, 15)), header);
      baseline = marker == 0xc0;
    } else if (marker == 0xe1 && !has_exif && text(peek(at + 4, 6)) == "Exif\0\0"sv) {
      header.orientation = exif_orientation(peek(at + 4, std::max<std::int64_t>(length - 2, 0)));
      has_exif = true;
    } else if (marker == 0xee) {
      const ByteView adobe = peek(at + 4, 12);
      stores_rgb =
          text(adobe).starts_with("Adobe") && number(adobe, 11, 1, true) == 0 && components != 1;
    }
    at += 2 + length;
  }
  header.format.size = {};
}

/// False for an animation.
bool read_png(const Peek& peek, ImageHeader& header) {
  const ByteView fields = peek(16, 10);
  const auto side = [&](std::size_t at) {
    return static_cast<int>(std::min<std::uint32_t>(number(fields, at, 4, true), INT32_MAX));
  };
  const bool grey = number(fields, 9, 1, true) % 4 == 0;
  header.format = {
      {side(4), side(0)}, number(fields, 8, 1, true) == 16 ? 16 : 8, 0, 0, grey, kFullRgb};
  if (grey) header.format.color.matrix = Matrix::kUnspecified;
  std::int64_t at = 8;
  for (int count = 0; count < kMostSegments; ++count) {
    const ByteView start = peek(at, 8);
    if (start.size() < 8 || text(start).ends_with("IDAT")) break;
    if (text(start).ends_with("acTL")) return false;
    const std::int64_t length = number(start, 0, 4, true);
    if (text(start).ends_with("eXIf"))
      header.orientation = exif_orientation(peek(at + 8, std::min(length, kLongestExif)));
    at += 12 + length;
  }
  return true;
}

/// False for an animation.
bool read_webp(const Peek& peek, ImageHeader& header) {
  std::int64_t at = 12;
  for (int count = 0; count < kMostSegments; ++count) {
    const ByteView chunk = peek(at, 18);
    if (chunk.size() < 8) break;
    const std::string_view kind = text(chunk).substr(0, 4);
    const std::int64_t length = number(chunk, 4, 4, false);
    const auto field = [&](std::size_t offset, int shift) {
      return static_cast<int>(number(chunk, offset, 4, false) >> shift & 0x3fff);
    };
    if (kind == "ANIM") return false;
    if (kind == "VP8 ")
      header.format = {.size = {field(14, 16), field(14, 0)},
                       .color = {Matrix::kBt470bg, Range::kLimited},
                       .smooth_chroma = true};
    if (kind == "VP8L")
      header.format = {{field(9, 14) + 1, field(9, 0) + 1}, 8, 0, 0, false, kFullRgb};
    if (kind == "EXIF")
      header.orientation = exif_orientation(peek(at + 8, std::min(length, kLongestExif)));
    at += 8 + length + length % 2;
  }
  return true;
}

}  // namespace

std::optional<ImageHeader> read_image_header(const Peek& peek, const std::string& source) {
  const std::string magic(text(peek(0, 12)));
  ImageHeader header;
  if (magic.starts_with("\xff\xd8\xff")) {
    read_jpeg(peek, header);
  } else if (magic.starts_with("\x89PNG\r\n\x1a\n")) {
    header.type = ImageType::kPng;
    if (!read_png(peek, header)) return std::nullopt;
  } else if (magic.starts_with("RIFF") && magic.ends_with("WEBP")) {
    header.type = ImageType::kWebp;
    if (!read_webp(peek, header)) return std::nullopt;
  } else {
    return std::nullopt;
  }
  const Size size = header.format.size;
  if (size.height <= 0 || size.width <= 0)
    throw MediaError(source, "the image's header is damaged or cut off");
  check_picture_size(source, size);
  return header;
}

Peek peek_into(ByteView file) {
  return [file](std::int64_t offset, std::int64_t size) {
    const ByteView rest = file.subspan(std::min(offset, std::ssize(file)));
    return rest.first(std::min(size, std::ssize(rest)));
  };
}

}  // namespace frameloom
