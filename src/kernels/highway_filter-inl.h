// The separable filter, compiled once for each instruction set.
#if defined(FRAMELOOM_HIGHWAY_FILTER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FRAMELOOM_HIGHWAY_FILTER_INL_H
#undef FRAMELOOM_HIGHWAY_FILTER_INL_H
#else
#define FRAMELOOM_HIGHWAY_FILTER_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/sampling_pass.h"

HWY_BEFORE_NAMESPACE();
namespace frameloom::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET == HWY_SCALAR
constexpr std::ptrdiff_t kLanes = 1;
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
constexpr std::ptrdiff_t kLanes = 8;
#else
constexpr std::ptrdiff_t kLanes = 4;
#endif
using Floats = hn::CappedTag<float, kLanes>;
using Ints = hn::Rebind<std::int32_t, Floats>;
using Vector = hn::Vec<Floats>;

HWY_INLINE void transpose(Vector (&rows)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
  const Floats d;
  const hn::Repartition<std::uint64_t, Floats> pairs;
  HWY_UNROLL(2)
  for (int i = 0; i < kLanes; i += 4) {
    const auto low01 = hn::BitCast(pairs, hn::InterleaveLower(d, rows[i], rows[i + 1]));
    const auto high01 = hn::BitCast(pairs, hn::InterleaveUpper(d, rows[i], rows[i + 1]));
    const auto low23 = hn::BitCast(pairs, hn::InterleaveLower(d, rows[i + 2], rows[i + 3]));
    const auto high23 = hn::BitCast(pairs, hn::InterleaveUpper(d, rows[i + 2], rows[i + 3]));
    rows[i] = hn::BitCast(d, hn::InterleaveLower(pairs, low01, low23));
    rows[i + 1] = hn::BitCast(d, hn::InterleaveUpper(pairs, low01, low23));
    rows[i + 2] = hn::BitCast(d, hn::InterleaveLower(pairs, high01, high23));
    rows[i + 3] = hn::BitCast(d, hn::InterleaveUpper(pairs, high01, high23));
  }
  HWY_UNROLL(4)
  for (int i = 4; i < kLanes; ++i) {
    const Vector lower = hn::ConcatLowerLower(d, rows[i], rows[i - 4]);
    rows[i] = hn::ConcatUpperUpper(d, rows[i], rows[i - 4]);
    rows[i - 4] = lower;
  }
#else
  (void)rows;
#endif
}

template <class Sample>
HWY_INLINE Vector load_samples(const Sample* from) {
  return hn::ConvertTo(Floats(),
                       hn::PromoteTo(Ints(), hn::LoadU(hn::Rebind<Sample, Floats>(), from)));
}

template <int kVectors, class Sample>
HWY_INLINE void filter_block_down(const Sample* from, std::ptrdiff_t stride, const float* weights,
                                  int taps, float* to) {
  const Floats d;
  Vector sums[kVectors];
  HWY_UNROLL(8)
  for (int i = 0; i < kVectors; ++i)
    sums[i] = hn::Set(d, weights[0]) * load_samples(from + i * kLanes);
  for (int tap = 1; tap < taps; ++tap) {
    from += stride;
    const Vector weight = hn::Set(d, weights[tap]);
    HWY_UNROLL(8)
    for (int i = 0; i < kVectors; ++i)
      sums[i] = hn::MulAdd(weight, load_samples(from + i * kLanes), sums[i]);
  }
  HWY_UNROLL(8)
  for (int i = 0; i < kVectors; ++i) hn::StoreU(sums[i], d, to + i * kLanes);
}

/// Filters the columns that `across` reads, for one output row. Interleaved planes stay so.
template <class Sample>
void filter_down(const Plane& plane, const Taps& across, const Taps& down, int row, float* to) {
  const auto* from = reinterpret_cast<const Sample*>(plane.data + down.starts[row] * plane.stride) +
                     across.begin * plane.step;
  const std::ptrdiff_t stride = plane.stride / static_cast<std::ptrdiff_t>(sizeof(Sample));
  const float* weights = down.weights.data() + std::ptrdiff_t{row} * down.width;
  const int taps = down.width;
  const std::ptrdiff_t count = (across.end - across.begin) * plane.step;
  std::ptrdiff_t x = 0;
  for (; x + 8 * kLanes <= count; x += 8 * kLanes)
    filter_block_down<8>(from + x, stride, weights, taps, to + x);
  for (; x + 2 * kLanes <= count; x += 2 * kLanes)
    filter_block_down<2>(from + x, stride, weights, taps, to + x);
  for (; x < count && count >= kLanes; x += kLanes) {
    // The last vector steps back, so as not to read past the row.
    const std::ptrdiff_t at = std::min(x, count - kLanes);
    filter_block_down<1>(from + at, stride, weights, taps, to + at);
  }
  for (; x < count; ++x) {
    to[x] = 0;
    for (int tap = 0; tap < taps; ++tap)
      to[x] += weights[tap] * static_cast<float>(from[x + tap * stride]);
  }
}

/// Turns kLanes rows into one vector for each column.
inline void rows_to_columns(const float* rows, std::ptrdiff_t pitch, int count, float* columns) {
  const Floats d;
  for (std::ptrdiff_t x = 0; x < count; x += kLanes) {
    Vector block[kLanes];
    HWY_UNROLL(8)
    for (int i = 0; i < kLanes; ++i) block[i] = hn::LoadU(d, rows + i * pitch + x);
    transpose(block);
    HWY_UNROLL(8)
    for (int i = 0; i < kLanes; ++i) hn::StoreU(block[i], d, columns + (x + i) * kLanes);
  }
}

/// Filters kLanes rows at once, from `columns`. The result is rows `pitch` apart, or with
/// kAsColumns one vector for each output column.
template <bool kAsColumns>
void filter_across(const float* columns, std::ptrdiff_t column_stride, const Taps& across,
                   std::ptrdiff_t pitch, float* to) {
  const Floats d;
  const std::ptrdiff_t taps = across.width;
  for (std::ptrdiff_t x = 0; x < across.count; x += kLanes) {
    const float* weights = across.weights.data() + x * taps;
    const float* from[kLanes];
    Vector sums[kLanes];
    HWY_UNROLL(8)
    for (int i = 0; i < kLanes; ++i) {
      from[i] = columns + (across.starts[x + i] - across.begin) * column_stride;
      sums[i] = hn::Zero(d);
    }
    for (std::ptrdiff_t tap = 0; tap < taps; ++tap) {
      HWY_UNROLL(8)
      for (int i = 0; i < kLanes; ++i) {
        sums[i] = hn::MulAdd(hn::Set(d, weights[i * taps + tap]),
                             hn::LoadU(d, from[i] + tap * column_stride), sums[i]);
      }
    }
    if (!kAsColumns) transpose(sums);
    HWY_UNROLL(8)
    for (int i = 0; i < kLanes; ++i)
      hn::StoreU(sums[i], d, to + (kAsColumns ? (x + i) * kLanes : i * pitch + x));
  }
}

/// Writes each of `count` values twice.
inline void double_up(const float* from, int count, float* to) {
  const Floats d;
  for (std::ptrdiff_t x = 0; x < count; x += kLanes) {
    const Vector values = hn::LoadU(d, from + x);
    hn::StoreInterleaved2(values, values, d, to + 2 * x);
  }
}

}  // namespace frameloom::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
