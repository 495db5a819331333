#pragma once

#include <cstddef>
#include <cstdint>

#include "base/units.h"

namespace frameloom {

/// Reads big-endian bits. Past the end it gives zeros, and ok() turns false.
class BitReader {
 public:
  explicit BitReader(ByteView bytes) : bytes_(bytes) {}

  bool ok() const { return position_ <= bytes_.size() * 8; }
  void fail() { position_ = bytes_.size() * 8 + 1; }
  void skip(std::size_t count) { position_ += count; }

  bool flag() {
    const std::size_t at = position_++;
    return ok() && ((bytes_[at / 8] >> (7 - at % 8)) & 1) != 0;
  }
  /// At most 31 bits.
  int bits(int count) {
    int value = 0;
    while (count-- > 0) value = value * 2 + static_cast<int>(flag());
    return value;
  }
  /// An unsigned Exp-Golomb code, which also has the length of a signed one.
  std::int64_t golomb() {
    int zeros = 0;
    while (!flag() && ok()) {
      if (++zeros > 32) fail();
    }
    if (!ok()) return 0;
    std::int64_t value = 1;
    while (zeros-- > 0) value = value * 2 + static_cast<int>(flag());
    return value - 1;
  }
  /// An Exp-Golomb code that is invalid above `most`.
  int golomb(int most) {
    const std::int64_t value = golomb();
    if (value > most) fail();
    return ok() ? static_cast<int>(value) : 0;
  }

 private:
  ByteView bytes_;
  std::size_t position_ = 0;
};

}  // namespace frameloom
