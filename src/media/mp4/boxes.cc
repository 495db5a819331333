#include "media/mp4/boxes.h"

namespace frameloom::mp4 {

std::optional<BoxHeader> read_box_header(ByteView start, std::uint64_t available) {
  ByteReader reader(start);
  std::uint64_t size = reader.u32();
  const ByteView type = reader.take(4);
  if (size == 1) {
    size = reader.number(8);
  } else if (size == 0) {
    size = available;
  }
  const std::uint64_t header_size = start.size() - reader.remaining();
  if (!reader.ok() || size < header_size) return std::nullopt;
  return BoxHeader{{reinterpret_cast<const char*>(type.data()), type.size()}, size, header_size};
}

std::vector<Box> Box::children() const {
  constexpr std::size_t kMostChildren = 1 << 16;
  std::vector<Box> boxes;
  // QuickTime may end a list with four zero bytes.
  for (ByteView rest = body; rest.size() >= 8;) {
    const auto header = read_box_header(rest, rest.size());
    if (!header || header->size > rest.size() || boxes.size() == kMostChildren)
      throw NotUnderstood();
    boxes.push_back({header->type, rest.first(header->size).subspan(header->header_size)});
    rest = rest.subspan(header->size);
  }
  return boxes;
}

std::optional<Box> Box::find(std::string_view child_type) const {
  for (const Box& box : children()) {
    if (box.type == child_type) return box;
  }
  return std::nullopt;
}

Box Box::child(std::string_view child_type) const {
  if (const auto box = find(child_type)) return *box;
  throw NotUnderstood();
}

ByteReader Box::fields() const {
  ByteReader reader(body);
  reader.take(4);
  return reader;
}

}  // namespace frameloom::mp4
