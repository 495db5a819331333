// Integer dot products. Lengths are multiples of kDotBlock, and every sum must fit 32 bits.
#pragma once

#include <cstdint>
#include <span>

namespace frameloom {

inline constexpr int kDotBlock = 64;

/// One product for each of the consecutive rows at `rows`, which are as long as `probe`.
void dot_rows(std::span<const std::int16_t> probe, const std::int8_t* rows,
              std::span<float> products);
std::int32_t dot_codes(const std::int8_t* a, const std::int8_t* b, int length);

}  // namespace frameloom
