// Colour conversion, casting and packing, compiled once for each instruction set.
#if defined(FRAMELOOM_HIGHWAY_PACK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FRAMELOOM_HIGHWAY_PACK_INL_H
#undef FRAMELOOM_HIGHWAY_PACK_INL_H
#else
#define FRAMELOOM_HIGHWAY_PACK_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/highway_filter-inl.h"
#include "kernels/tone_curves.h"

HWY_BEFORE_NAMESPACE();
namespace frameloom::HWY_NAMESPACE {

HWY_INLINE Vector clamp_unit(Vector value) {
  return hn::Min(hn::Max(value, hn::Zero(Floats())), hn::Set(Floats(), 1));
}

HWY_INLINE Vector dot(const float* row, const Vector (&values)[3], Vector sum) {
  HWY_UNROLL(3)
  for (int i = 0; i < 3; ++i) sum = hn::MulAdd(hn::Set(Floats(), row[i]), values[i], sum);
  return sum;
}

template <int kDegree>
HWY_INLINE Vector value_of(const CurveFit<kDegree>& curve, Vector argument) {
  const Floats d;
  const Vector at = hn::MulAdd(argument, hn::Set(d, curve.scale), hn::Set(d, curve.shift));
  Vector sum = hn::Set(d, curve.terms[kDegree]);
  HWY_UNROLL(16)
  for (int i = kDegree - 1; i >= 0; --i) sum = hn::MulAdd(sum, at, hn::Set(d, curve.terms[i]));
  return sum;
}

HWY_INLINE Vector fourth_root(Vector value) { return hn::Sqrt(hn::Sqrt(value)); }

HWY_INLINE Vector to_light(HdrCurve kind, const ToneCurves& curves, Vector coded) {
  if (kind == HdrCurve::kHlg) {
    return hn::IfThenElse(coded > hn::Set(Floats(), tone::kHlgJoint),
                          value_of(curves.hlg_bright, coded), value_of(curves.hlg_dark, coded));
  }
  const Vector root = value_of(curves.pq, hn::Sqrt(coded));
  return (root * root) * (root * root);
}

/// As tone::compression.
HWY_INLINE Vector compression(const Vector (&rgb)[3]) {
  const Floats d;
  const Vector knee = hn::Set(d, tone::kKnee), one = hn::Set(d, 1);
  const Vector brightest = hn::Max(hn::Max(rgb[0], rgb[1]), hn::Max(rgb[2], knee));
  const Vector above = hn::Min(brightest, hn::Set(d, tone::kPeak)) - knee;
  const Vector x = above * hn::Set(d, 1 / (1 - tone::kKnee));
  const Vector lift = hn::MulAdd(x, hn::Set(d, 1 / (tone::kWhite * tone::kWhite)), one);
  return hn::MulAdd(above, lift, knee * (one + x)) / (brightest * (one + x));
}

HWY_INLINE Vector to_srgb(const ToneCurves& curves, Vector light) {
  return hn::IfThenElse(light > hn::Set(Floats(), tone::kSrgbJoint),
                        value_of(curves.srgb, fourth_root(light)),
                        light * hn::Set(Floats(), tone::kSrgbSlope));
}

/// Replaces `count` coded pixels, rounded up to whole vectors, by RGB from 0 to 1.
inline void to_rgb_in_place(const ColorPipeline& color, const std::array<float*, 3>& planes,
                            std::ptrdiff_t count) {
  const Floats d;
  if (color.constant_luminance) {  // Too rare for vector code of its own.
    for (std::ptrdiff_t x = 0; x < count; ++x) {
      float rgb[3];
      to_rgb(color, {planes[0][x], planes[1][x], planes[2][x]}, rgb);
      for (int c = 0; c < 3; ++c) planes[c][x] = rgb[c];
    }
    return;
  }
  // A loop for each stage, as one long chain of operations would leave the processor waiting.
  const auto each = [&](const auto& stage) HWY_ATTR {
    for (std::ptrdiff_t x = 0; x < count; x += kLanes) {
      Vector in[3], out[3];
      HWY_UNROLL(3)
      for (int c = 0; c < 3; ++c) in[c] = hn::LoadU(d, planes[c] + x);
      stage(in, out);
      HWY_UNROLL(3)
      for (int c = 0; c < 3; ++c) hn::StoreU(out[c], d, planes[c] + x);
    }
  };
  const ToneCurves& curves = ToneCurves::get();
  each([&](const Vector(&coded)[3], Vector(&light)[3]) HWY_ATTR {
    HWY_UNROLL(3)
    for (int c = 0; c < 3; ++c) {
      const Vector value = dot(color.to_rgb[c], coded, hn::Set(d, color.to_rgb[c][3]));
      light[c] = to_light(color.hdr, curves, clamp_unit(value));
    }
  });
  each([&](const Vector(&light)[3], Vector(&rgb)[3]) HWY_ATTR {
    constexpr float kShares[] = {tone::kRedShare, tone::kGreenShare, tone::kBlueShare};
    const Vector gain =
        color.hdr == HdrCurve::kPq
            ? hn::Set(d, 1)
            : value_of(curves.hlg_gain, fourth_root(hn::Abs(dot(kShares, light, hn::Zero(d)))));
    HWY_UNROLL(3)
    for (int c = 0; c < 3; ++c) rgb[c] = gain * dot(color.gamut[c], light, hn::Zero(d));
  });
  each([&](const Vector(&light)[3], Vector(&rgb)[3]) HWY_ATTR {
    const Vector scale = compression(light);
    HWY_UNROLL(3)
    for (int c = 0; c < 3; ++c) rgb[c] = to_srgb(curves, clamp_unit(light[c] * scale));
  });
}

/// The last stage as one affine map and a clamp, with the normalization folded into both.
struct Packing {
  explicit Packing(const SamplingPass& pass) : channel_stride(pass.channel_stride()) {
    const ColorPipeline& color = pass.color;
    for (int c = 0; c < 3; ++c) {
      for (int i = 0; i < 4; ++i) {
        matrix[c][i] = color.scale[c] * (color.linear() ? color.to_rgb : color.adjust)[c][i];
      }
      matrix[c][3] += color.bias[c];
      low[c] = color.bias[c];
      high[c] = color.bias[c] + color.scale[c];
    }
  }

  /// For RGB from 0 to 1.
  Packing(const float (&scale)[3], const float (&bias)[3], std::ptrdiff_t stride)
      : matrix{}, channel_stride(stride) {
    for (int c = 0; c < 3; ++c) {
      matrix[c][c] = scale[c];
      matrix[c][3] = low[c] = bias[c];
      high[c] = bias[c] + scale[c];
    }
  }

  /// One that gives the fill, whatever finite values it is given.
  Packing filling(const ColorPipeline& color) const {
    Packing constant = *this;
    for (int c = 0; c < 3; ++c) {
      std::ranges::fill(constant.matrix[c], 0);
      constant.matrix[c][3] = color.fill[c];
    }
    return constant;
  }

  float matrix[3][4];
  float low[3];
  float high[3];
  std::ptrdiff_t channel_stride;
};

/// The values as unsigned integers or floats of the output's width.
template <DType kType>
HWY_INLINE auto cast(Vector value) {
  const hn::Rebind<std::uint16_t, Floats> halves;
  if constexpr (kType == DType::kUint8) {
    // Adding 1.5 * 2^23 leaves the rounded value in the low bits, with no check for overflow.
    const Vector shifter = hn::Set(Floats(), 0x1.8p23F);
    const auto rounded = hn::BitCast(Ints(), value + shifter) - hn::BitCast(Ints(), shifter);
    return hn::DemoteTo(hn::Rebind<std::uint8_t, Floats>(), rounded);
  } else if constexpr (kType == DType::kFloat16) {
    return hn::BitCast(halves, hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), value));
  } else if constexpr (kType == DType::kBfloat16) {
    // Highway's own demotion truncates; this rounds to nearest even.
    const hn::Rebind<std::uint32_t, Floats> words;
    const auto bits = hn::BitCast(words, value);
    const auto half = hn::Set(words, 0x7fff) + hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    return hn::DemoteTo(halves, hn::BitCast(Ints(), hn::ShiftRight<16>(bits + half)));
  } else {
    return value;
  }
}

/// Writes `count` neighbouring pixels from planes that are readable up to a whole vector.
template <DType kType, ChannelOrder kOrder>
void pack(const Packing& shared, std::array<float*, 3> planes, std::ptrdiff_t count,
          void* first_pixel) {
  using Cast = decltype(cast<kType>(Vector()));
  using Element = hn::TFromV<Cast>;
  const Floats d;
  const hn::Rebind<Element, Floats> elements;
  constexpr std::ptrdiff_t kPixelStride = kOrder == ChannelOrder::kLast ? 3 : 1;
  const Packing packing = shared;  // A copy, which the stores below cannot alias.

  const auto store = [&](std::ptrdiff_t x, Element * to, std::ptrdiff_t stride) HWY_ATTR
      __attribute__((always_inline)) {
    Vector values[3];
    Cast out[3];
    HWY_UNROLL(3)
    for (int c = 0; c < 3; ++c) values[c] = hn::LoadU(d, planes[c] + x);
    HWY_UNROLL(3)
    for (int c = 0; c < 3; ++c) {
      Vector value = dot(packing.matrix[c], values, hn::Set(d, packing.matrix[c][3]));
      // The cast to bytes saturates by itself.
      if (kType != DType::kUint8)
        value = hn::Clamp(value, hn::Set(d, packing.low[c]), hn::Set(d, packing.high[c]));
      out[c] = cast<kType>(value);
    }
    if constexpr (kOrder == ChannelOrder::kLast) {
      hn::StoreInterleaved3(out[0], out[1], out[2], elements, to);
    } else {
      HWY_UNROLL(3)
      for (int c = 0; c < 3; ++c) hn::StoreU(out[c], elements, to + c * stride);
    }
  };

  Element* to = static_cast<Element*>(first_pixel);
  std::ptrdiff_t x = 0;
  for (; x + kLanes <= count; x += kLanes) store(x, to + x * kPixelStride, packing.channel_stride);
  if (x == count) return;
  Element rest[3 * kLanes];
  store(x, rest, kLanes);
  for (int c = 0; c < 3 / kPixelStride; ++c) {
    std::copy_n(rest + c * kLanes, (count - x) * kPixelStride,
                to + x * kPixelStride + c * packing.channel_stride);
  }
}

using Pack = void (*)(const Packing&, std::array<float*, 3>, std::ptrdiff_t, void*);

template <ChannelOrder kOrder>
Pack pack_for(DType dtype) {
  if (dtype == DType::kUint8) return pack<DType::kUint8, kOrder>;
  if (dtype == DType::kFloat16) return pack<DType::kFloat16, kOrder>;
  return dtype == DType::kBfloat16 ? pack<DType::kBfloat16, kOrder> : pack<DType::kFloat32, kOrder>;
}

}  // namespace frameloom::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
