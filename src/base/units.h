// Decode order, frame numbers and timestamps, as types that do not mix.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace frameloom {

template <class Tag, class Value>
struct Ordinal {
  Value value = 0;

  auto operator<=>(const Ordinal&) const = default;
  Ordinal operator+(Value steps) const { return {value + steps}; }
  Ordinal operator-(Value steps) const { return {value - steps}; }
  Value operator-(Ordinal other) const { return value - other.value; }
  Ordinal& operator++() {
    ++value;
    return *this;
  }
};

/// A packet's place in the order in which a decoder takes them.
using DecodePos = Ordinal<struct DecodePosTag, std::int32_t>;
/// A picture's place in the order in which a player shows them.
using FrameNumber = Ordinal<struct FrameNumberTag, std::int32_t>;
/// A time in units of its track's time base.
using Ticks = Ordinal<struct TicksTag, std::int64_t>;

struct TimeBase {
  std::int64_t num = 1;
  std::int64_t den = 1;

  double seconds(Ticks ticks) const {
    return static_cast<double>(ticks.value) * static_cast<double>(num) / static_cast<double>(den);
  }
};

/// Seconds by which a computed time may fall short of a frame's start and still mean that frame.
/// It absorbs the rounding of sums such as start + k / fps.
inline constexpr double kTimeSlack = 1e-9;

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

inline ByteView bytes_of(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}
inline std::string_view text_of(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Frames `first` to `last`, both included.
struct FrameRun {
  std::int32_t first = 0;
  std::int32_t last = 0;

  std::int32_t size() const { return last - first + 1; }
};

struct ByteRange {
  std::int64_t offset = 0;
  std::int64_t size = 0;

  std::int64_t end() const { return offset + size; }
  bool contains(ByteRange other) const { return other.offset >= offset && other.end() <= end(); }
};

}  // namespace frameloom
