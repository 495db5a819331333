// The commonest conversion in 16-bit fixed point: 8-bit video with halved chroma, at its own size,
// to bytes. Compiled once for each instruction set.
#if defined(FRAMELOOM_HIGHWAY_BYTES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FRAMELOOM_HIGHWAY_BYTES_INL_H
#undef FRAMELOOM_HIGHWAY_BYTES_INL_H
#else
#define FRAMELOOM_HIGHWAY_BYTES_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>

#include "kernels/highway_pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace frameloom::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR
inline bool convert_bytes(const SamplingPass&, const Surface&, const Packing&, std::uint8_t*) {
  return false;
}
#else

using Shorts = hn::CappedTag<std::int16_t, 2 * kLanes>;
using ShortVector = hn::Vec<Shorts>;

/// Each chroma sample twice, as (value - 128) * 256.
HWY_INLINE ShortVector load_chroma(const std::uint8_t* from) {
  const hn::Repartition<std::uint32_t, Shorts> pairs;
  const auto samples =
      hn::PromoteTo(pairs, hn::LoadU(hn::Rebind<std::uint8_t, decltype(pairs)>(), from));
  const auto twice = hn::Or(hn::ShiftLeft<8>(samples), hn::ShiftLeft<24>(samples));
  return hn::BitCast(Shorts(), hn::Xor(twice, hn::Set(pairs, 0x80008000)));
}

/// Sums are in 64ths of a level.
template <ChannelOrder kOrder>
void convert_byte_rows(const SamplingPass& pass, const Surface& surface, const Packing& packing,
                       std::uint8_t* frame) {
  const Shorts d;
  const hn::Rebind<std::uint8_t, Shorts> bytes;
  constexpr std::ptrdiff_t kCount = 2 * kLanes;
  const auto fixed = [](float value, int unit) {
    return static_cast<std::int16_t>(std::lround(value * static_cast<float>(unit)));
  };
  const ShortVector of_y = hn::Set(d, fixed(packing.matrix[0][0], 1 << 14));
  ShortVector of_u[3], of_v[3], bias[3];
  for (int c = 0; c < 3; ++c) {
    const float* row = packing.matrix[c];
    of_u[c] = hn::Set(d, fixed(row[1], 1 << 13));
    of_v[c] = hn::Set(d, fixed(row[2], 1 << 13));
    bias[c] = hn::Set(d, fixed(row[3] + 128 * (row[1] + row[2]) + 0.5F, 64));
  }

  const std::ptrdiff_t width = pass.x[0].count;
  const std::ptrdiff_t channel_stride = packing.channel_stride;
  for (int row = 0; row < pass.y[0].count; ++row) {
    const auto start = [&](int plane) {
      const int kind = std::min(plane, 1);
      return surface.planes[plane].data + pass.y[kind].starts[row] * surface.planes[plane].stride +
             pass.x[kind].begin;
    };
    const std::uint8_t *luma = start(0), *blue = start(1), *red = start(2);
    std::uint8_t* to = frame + pass.pixel_at(0, row) * pass.pixel_stride();
    for (std::ptrdiff_t next = 0; next < width; next += kCount) {
      const std::ptrdiff_t x = std::min(next, width - kCount);
      const ShortVector y =
          hn::MulFixedPoint15(hn::ShiftLeft<7>(hn::PromoteTo(d, hn::LoadU(bytes, luma + x))), of_y);
      const ShortVector u = load_chroma(blue + x / 2);
      const ShortVector v = load_chroma(red + x / 2);
      hn::Vec<decltype(bytes)> out[3];
      HWY_UNROLL(3)
      for (int c = 0; c < 3; ++c) {
        const ShortVector chroma =
            hn::MulFixedPoint15(u, of_u[c]) + hn::MulFixedPoint15(v, of_v[c]) + bias[c];
        out[c] = hn::DemoteTo(bytes, hn::ShiftRight<6>(hn::SaturatedAdd(y, chroma)));
      }
      if constexpr (kOrder == ChannelOrder::kLast) {
        hn::StoreInterleaved3(out[0], out[1], out[2], bytes, to + 3 * x);
      } else {
        HWY_UNROLL(3)
        for (int c = 0; c < 3; ++c) hn::StoreU(out[c], bytes, to + c * channel_stride + x);
      }
    }
  }
}

/// For a pass that keeps its columns. False, with nothing written, if it is not of this kind.
inline bool convert_bytes(const SamplingPass& pass, const Surface& surface, const Packing& packing,
                          std::uint8_t* frame) {
  const Taps& across = pass.x[0];
  const bool applies = pass.dtype == DType::kUint8 && pass.color.linear() && !pass.color.adjusted &&
                       surface.format.bit_depth == 8 && !surface.format.grey &&
                       surface.format.chroma_shift_x == 1 && pass.y[0].width == 1 &&
                       across.begin % 2 == 0 && across.count % 2 == 0 &&
                       across.count >= 2 * kLanes && packing.matrix[0][0] == packing.matrix[1][0];
  if (!applies) return false;
  (pass.layout == ChannelOrder::kLast
       ? convert_byte_rows<ChannelOrder::kLast>
       : convert_byte_rows<ChannelOrder::kFirst>)(pass, surface, packing, frame);
  return true;
}

#endif

}  // namespace frameloom::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
