// The commonest conversion in 16-bit fixed point: video with halved chroma, at its own size,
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

using Octets = hn::Repartition<std::uint8_t, Shorts>;
constexpr std::ptrdiff_t kBytePixels = 4 * kLanes;

/// As (level - 128) * 256. Samples have `extra` bits beyond eight.
template <class Sample>
HWY_INLINE ShortVector load_chroma(const Sample* from, int extra) {
  const Shorts d;
  const auto samples = hn::LoadU(hn::Rebind<Sample, Shorts>(), from);
  if constexpr (sizeof(Sample) == 1) {
    return hn::Xor(hn::ShiftLeft<8>(hn::PromoteTo(d, samples)), hn::Set(d, -0x8000));
  } else {
    return hn::Xor(hn::ShiftLeftSame(hn::BitCast(d, samples), 8 - extra), hn::Set(d, -0x8000));
  }
}

/// As level * 128.
template <class Sample>
HWY_INLINE void load_luma(const Sample* from, int extra, ShortVector& even, ShortVector& odd) {
  const Shorts d;
  if constexpr (sizeof(Sample) == 1) {
    const auto pairs = hn::BitCast(hn::RebindToUnsigned<Shorts>(), hn::LoadU(Octets(), from));
    even = hn::And(hn::BitCast(d, hn::ShiftLeft<7>(pairs)), hn::Set(d, 0x7f80));
    odd = hn::And(hn::BitCast(d, hn::ShiftRight<1>(pairs)), hn::Set(d, 0x7f80));
  } else {
    const auto* shorts = reinterpret_cast<const std::int16_t*>(from);
    const ShortVector low = hn::LoadU(d, shorts), high = hn::LoadU(d, shorts + kBytePixels / 2);
    even = hn::ShiftLeftSame(hn::ConcatEven(d, high, low), 7 - extra);
    odd = hn::ShiftLeftSame(hn::ConcatOdd(d, high, low), 7 - extra);
  }
}

/// Sums are in 64ths of a level. Even and odd pixels have a vector each, so that their lanes are
/// those of their chroma.
template <class Sample, ChannelOrder kOrder>
void convert_byte_rows(const SamplingPass& pass, const Surface& surface, const Packing& packing,
                       std::uint8_t* frame) {
  const Shorts d;
  const Octets bytes;
  const int extra = surface.format.bit_depth - 8;
  const auto fixed = [](float value, int unit) {
    return static_cast<std::int16_t>(std::lround(value * static_cast<float>(unit)));
  };
  const ShortVector of_y = hn::Set(d, fixed(packing.matrix[0][0], 1 << (14 + extra)));
  ShortVector of_u[3], of_v[3], bias[3];
  for (int c = 0; c < 3; ++c) {
    const float* row = packing.matrix[c];
    of_u[c] = hn::Set(d, fixed(row[1], 1 << (13 + extra)));
    of_v[c] = hn::Set(d, fixed(row[2], 1 << (13 + extra)));
    bias[c] =
        hn::Set(d, fixed(row[3] + static_cast<float>(128 << extra) * (row[1] + row[2]) + 0.5F, 64));
  }

  const ShortVector zero = hn::Zero(d), most = hn::Set(d, 0x3fff);

  const std::ptrdiff_t width = pass.x[0].count;
  const std::ptrdiff_t channel_stride = packing.channel_stride;
  const auto convert = [&](auto rows, int row) HWY_ATTR {
    constexpr int kRows = decltype(rows)::value;
    const auto start = [&](int plane, int at) {
      const int kind = std::min(plane, 1);
      return reinterpret_cast<const Sample*>(surface.planes[plane].data +
                                             pass.y[kind].starts[at] *
                                                 surface.planes[plane].stride) +
             pass.x[kind].begin;
    };
    const Sample *blue = start(1, row), *red = start(2, row), *luma[kRows];
    std::uint8_t* to[kRows];
    for (int i = 0; i < kRows; ++i) {
      luma[i] = start(0, row + i);
      to[i] = frame + pass.pixel_at(0, row + i) * pass.pixel_stride();
    }
    for (std::ptrdiff_t next = 0; next < width; next += kBytePixels) {
      const std::ptrdiff_t x = std::min(next, width - kBytePixels);
      const ShortVector u = load_chroma(blue + x / 2, extra), v = load_chroma(red + x / 2, extra);
      ShortVector chroma[3];
      HWY_UNROLL(3)
      for (int c = 0; c < 3; ++c)
        chroma[c] = hn::MulFixedPoint15(u, of_u[c]) + hn::MulFixedPoint15(v, of_v[c]) + bias[c];
      HWY_UNROLL(2)
      for (int i = 0; i < kRows; ++i) {
        ShortVector even, odd;
        load_luma(luma[i] + x, extra, even, odd);
        even = hn::MulFixedPoint15(even, of_y), odd = hn::MulFixedPoint15(odd, of_y);
        hn::Vec<Octets> out[3];
        HWY_UNROLL(3)
        for (int c = 0; c < 3; ++c) {
          const ShortVector first = hn::Clamp(hn::SaturatedAdd(even, chroma[c]), zero, most);
          const ShortVector second = hn::Clamp(hn::SaturatedAdd(odd, chroma[c]), zero, most);
          out[c] = hn::OddEven(hn::BitCast(bytes, hn::ShiftLeft<2>(second)),
                               hn::BitCast(bytes, hn::ShiftRight<6>(first)));
        }
        if constexpr (kOrder == ChannelOrder::kLast) {
          hn::StoreInterleaved3(out[0], out[1], out[2], bytes, to[i] + 3 * x);
        } else {
          HWY_UNROLL(3)
          for (int c = 0; c < 3; ++c) hn::StoreU(out[c], bytes, to[i] + c * channel_stride + x);
        }
      }
    }
  };
  const auto& chroma_rows = pass.y[1].starts;
  for (int row = 0; row < pass.y[0].count; ++row) {
    if (row + 1 < pass.y[0].count && chroma_rows[row] == chroma_rows[row + 1]) {
      convert(std::integral_constant<int, 2>(), row++);
    } else {
      convert(std::integral_constant<int, 1>(), row);
    }
  }
}

/// For a pass that keeps its columns. False, with nothing written, if it is not of this kind.
inline bool convert_bytes(const SamplingPass& pass, const Surface& surface, const Packing& packing,
                          std::uint8_t* frame) {
  const Taps& across = pass.x[0];
  const bool applies = pass.dtype == DType::kUint8 && pass.color.linear() && !pass.color.adjusted &&
                       surface.format.bit_depth <= 12 && surface.padding_bits == 0 &&
                       !surface.format.grey && surface.format.chroma_shift_x == 1 &&
                       pass.y[0].width == 1 && across.begin % 2 == 0 && across.count % 2 == 0 &&
                       across.count >= kBytePixels && packing.matrix[0][0] == packing.matrix[1][0];
  if (!applies) return false;
  const auto convert = [&]<class Sample>(Sample) {
    (pass.layout == ChannelOrder::kLast
         ? convert_byte_rows<Sample, ChannelOrder::kLast>
         : convert_byte_rows<Sample, ChannelOrder::kFirst>)(pass, surface, packing, frame);
  };
  surface.format.sample_bytes() == 1 ? convert(std::uint8_t{}) : convert(std::uint16_t{});
  return true;
}

#endif

}  // namespace frameloom::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
