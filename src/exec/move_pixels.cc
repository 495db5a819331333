#include "exec/move_pixels.h"

#include <bit>
#include <cstring>

namespace frameloom {
namespace {

/// Eight bytes with their pixels in the opposite order.
template <std::size_t kBytes>
std::uint64_t mirrored(std::uint64_t word) {
  if constexpr (kBytes == 1) return __builtin_bswap64(word);
  word = std::rotl(word, 32);
  constexpr std::uint64_t kLow = 0x0000ffff0000ffff;
  return kBytes == 4 ? word : (word & kLow) << 16 | (word >> 16 & kLow);
}

/// `step` is in pixels.
template <std::size_t kBytes>
void move_row(const std::uint8_t* from, std::ptrdiff_t step, std::ptrdiff_t count,
              std::uint8_t* to) {
  constexpr auto kSize = static_cast<std::ptrdiff_t>(kBytes);
  if (step == 1) return void(std::memcpy(to, from, count * kBytes));
  std::ptrdiff_t x = 0;
  if constexpr (8 % kBytes == 0) {
    constexpr std::ptrdiff_t kPerWord = 8 / kSize;
    for (std::uint64_t word = 0; step == -1 && x + kPerWord <= count; x += kPerWord) {
      std::memcpy(&word, from - (x + kPerWord - 1) * kSize, sizeof word);
      word = mirrored<kBytes>(word);
      std::memcpy(to + x * kSize, &word, sizeof word);
    }
  }
  for (; x < count; ++x) std::memcpy(to + x * kSize, from + x * step * kSize, kBytes);
}

auto row_mover(std::size_t pixel_bytes) {
  switch (pixel_bytes) {
    case 1:
      return move_row<1>;
    case 2:
      return move_row<2>;
    case 3:
      return move_row<3>;
    case 4:
      return move_row<4>;
    case 6:
      return move_row<6>;
    default:
      return move_row<12>;
  }
}

}  // namespace

void move_pixels(const std::uint8_t* from, Size size, const Mapping& mapping,
                 std::size_t value_bytes, ChannelOrder order, std::uint8_t* to) {
  const int planes = order == ChannelOrder::kFirst ? 3 : 1;
  const auto pixel_bytes = static_cast<std::ptrdiff_t>(value_bytes * 3 / planes);
  const auto first = [](const AxisMap& axis) {
    return static_cast<std::ptrdiff_t>(axis.origin) - (axis.span < 0 ? 1 : 0);
  };
  std::ptrdiff_t across = mapping.x.span < 0 ? -1 : 1;
  std::ptrdiff_t down = mapping.y.span < 0 ? -size.width : size.width;
  if (mapping.transpose) std::swap(across, down);
  const auto move = row_mover(pixel_bytes);
  for (std::ptrdiff_t plane = 0; plane < planes; ++plane) {
    const std::ptrdiff_t corner =
        (plane * size.height + first(mapping.y)) * size.width + first(mapping.x);
    for (std::ptrdiff_t y = 0; y < mapping.canvas.height; ++y) {
      move(from + (corner + y * down) * pixel_bytes, across, mapping.canvas.width, to);
      to += mapping.canvas.width * pixel_bytes;
    }
  }
}

}  // namespace frameloom
