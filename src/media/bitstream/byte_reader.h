#pragma once

#include <cstddef>
#include <cstdint>

#include "base/units.h"

namespace frameloom {

/// Reads big-endian fields. Past the end it gives zeros and empty views, and ok() turns false.
class ByteReader {
 public:
  explicit ByteReader(ByteView bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::size_t remaining() const { return rest_.size(); }
  ByteView rest() const { return rest_; }

  ByteView take(std::uint64_t count) {
    if (count > rest_.size()) {
      ok_ = false;
      return rest_ = {};
    }
    const ByteView taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }
  std::uint64_t number(int bytes) {
    std::uint64_t value = 0;
    for (const std::uint8_t byte : take(bytes)) value = value << 8 | byte;
    return value;
  }
  int u8() { return static_cast<int>(number(1)); }
  int u16() { return static_cast<int>(number(2)); }
  std::uint32_t u32() { return static_cast<std::uint32_t>(number(4)); }
  std::int32_t i32() { return static_cast<std::int32_t>(number(4)); }

 private:
  ByteView rest_;
  bool ok_ = true;
};

}  // namespace frameloom
