// Signed integers as zigzag LEB128, for stored formats that must be small and portable.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace frameloom {

class VarintWriter {
 public:
  void number(std::int64_t value) {
    auto bits = (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
    for (; bits >= 0x80; bits >>= 7) bytes.push_back(static_cast<char>(bits | 0x80));
    bytes.push_back(static_cast<char>(bits));
  }
  void text(std::string_view value) {
    number(std::ssize(value));
    bytes.append(value);
  }

  std::string bytes;
};

/// Throws std::length_error where the bytes end early.
class VarintReader {
 public:
  explicit VarintReader(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }
  std::int64_t number() {
    std::uint64_t bits = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(take(1).front());
      bits |= std::uint64_t{byte & 0x7fu} << shift;
      if (byte < 0x80) break;
    }
    return static_cast<std::int64_t>((bits >> 1) ^ (0 - (bits & 1)));
  }
  /// A number of things that each take at least a byte.
  std::size_t count() { return available(static_cast<std::size_t>(number())); }
  std::string_view text() { return take(count()); }

 private:
  std::size_t available(std::size_t size) const {
    if (size > rest_.size()) throw std::length_error("stored data ends early");
    return size;
  }
  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, available(size));
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace frameloom
