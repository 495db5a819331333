#include "kernels/highway_rows.h"

#include <algorithm>
#include <cstring>

#include "kernels/cpu_convolution.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/highway_rows.cc"
#include <hwy/foreach_target.h>  // Before highway.h.
#include <hwy/highway.h>

#include "kernels/highway_pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace frameloom::HWY_NAMESPACE {
namespace {

/// Calls `convert` on whole vectors, and for the rest on a padded copy.
template <class From, class To, class Convert>
HWY_INLINE void by_vectors(const From* from, To* to, std::ptrdiff_t count, const Convert& convert) {
  std::ptrdiff_t i = 0;
  for (; i + kLanes <= count; i += kLanes) convert(from + i, to + i);
  if (i == count) return;
  From rest[kLanes] = {};
  To converted[kLanes];
  std::copy(from + i, from + count, rest);
  convert(rest, converted);
  std::copy_n(converted, count - i, to + i);
}

template <class Half>
void widen(const void* halves, std::span<float> floats) {
  by_vectors(static_cast<const Half*>(halves), floats.data(), std::ssize(floats),
             [](const Half* from, float* to) HWY_ATTR {
               const auto loaded = hn::LoadU(hn::Rebind<Half, Floats>(), from);
               hn::StoreU(hn::PromoteTo(Floats(), loaded), Floats(), to);
             });
}

template <DType kType>
void narrow(std::span<const float> floats, void* halves) {
  by_vectors(floats.data(), static_cast<std::uint16_t*>(halves), std::ssize(floats),
             [](const float* from, std::uint16_t* to) HWY_ATTR {
               hn::StoreU(cast<kType>(hn::LoadU(Floats(), from)),
                          hn::Rebind<std::uint16_t, Floats>(), to);
             });
}

constexpr std::ptrdiff_t kBlock = CpuConvolution::kBlock;
using Channels = hn::CappedTag<float, HWY_TARGET <= HWY_AVX3 && HWY_ARCH_X86 ? kBlock : kLanes>;
constexpr std::ptrdiff_t kChannelLanes = hn::MaxLanes(Channels());
constexpr std::ptrdiff_t kVectors = kBlock / kChannelLanes;
/// Twelve sums hide the latency of a multiply-add, and leave registers for its operands.
constexpr std::ptrdiff_t kTogether = std::max<std::ptrdiff_t>(12 / kVectors, 1);

template <std::ptrdiff_t kOutputs>
HWY_INLINE void convolve_block(const RowProduct& row, std::ptrdiff_t x, std::ptrdiff_t channel,
                               float* to) {
  const Channels d;
  hn::Vec<Channels> sums[kOutputs][kVectors];
  HWY_UNROLL(16)
  for (std::ptrdiff_t i = 0; i < kOutputs * kVectors; ++i)
    sums[i / kVectors][i % kVectors] =
        hn::LoadU(d, &row.bias[channel + i % kVectors * kChannelLanes]);
  const float* weights = row.kernel + channel * std::ssize(row.offsets);
  const float* pixels = row.pixels + x * row.step;
  for (const std::ptrdiff_t offset : row.offsets) {
    HWY_UNROLL(16)
    for (std::ptrdiff_t i = 0; i < kOutputs * kVectors; ++i) {
      auto& sum = sums[i / kVectors][i % kVectors];
      sum = hn::MulAdd(hn::Set(d, pixels[offset + i / kVectors * row.step]),
                       hn::LoadU(d, weights + i % kVectors * kChannelLanes), sum);
    }
    weights += kBlock;
  }
  HWY_UNROLL(16)
  for (std::ptrdiff_t i = 0; i < kOutputs * kVectors; ++i)
    hn::StoreU(
        sums[i / kVectors][i % kVectors], d,
        to + (x + i / kVectors) * std::ssize(row.bias) + channel + i % kVectors * kChannelLanes);
}

}  // namespace

void run_widen_row(const void* from, DType dtype, std::span<float> to) {
  dtype == DType::kFloat16 ? widen<hwy::float16_t>(from, to) : widen<hwy::bfloat16_t>(from, to);
}

void run_narrow_row(std::span<const float> from, DType dtype, void* to) {
  dtype == DType::kFloat16 ? narrow<DType::kFloat16>(from, to) : narrow<DType::kBfloat16>(from, to);
}

void run_convolve_row(const RowProduct& row, float* to) {
  const bool wide = row.outputs >= kTogether;
  for (std::ptrdiff_t channel = 0; channel < std::ssize(row.bias); channel += kBlock) {
    // The last group overlaps the one before.
    for (std::ptrdiff_t x = 0; x < row.outputs; x += wide ? kTogether : 1) {
      wide ? convolve_block<kTogether>(row, std::min(x, row.outputs - kTogether), channel, to)
           : convolve_block<1>(row, x, channel, to);
    }
  }
}

}  // namespace frameloom::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frameloom {

HWY_EXPORT(run_widen_row);
HWY_EXPORT(run_narrow_row);
HWY_EXPORT(run_convolve_row);

void widen_row(const void* from, DType dtype, std::span<float> to) {
  if (dtype != DType::kFloat32) return HWY_DYNAMIC_DISPATCH(run_widen_row)(from, dtype, to);
  std::memcpy(to.data(), from, to.size_bytes());
}

void narrow_row(std::span<const float> from, DType dtype, void* to) {
  if (dtype != DType::kFloat32) return HWY_DYNAMIC_DISPATCH(run_narrow_row)(from, dtype, to);
  std::memcpy(to, from.data(), from.size_bytes());
}

void convolve_row(const RowProduct& row, float* to) {
  HWY_DYNAMIC_DISPATCH(run_convolve_row)(row, to);
}

}  // namespace frameloom
#endif
