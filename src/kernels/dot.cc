#include "kernels/dot.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dot.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // Before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace frameloom::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<std::int16_t, kDotBlock / 2> kWords;
/// Far enough ahead to hide the latency of memory, also across pages.
constexpr int kPrefetchBytes = 2048;

template <class T>
HWY_INLINE auto load_words(const T* from) {
  if constexpr (sizeof(T) == 2) {
    return hn::LoadU(kWords, from);
  } else {
    return hn::PromoteTo(kWords, hn::LoadU(hn::Rebind<T, decltype(kWords)>(), from));
  }
}

template <bool kStreams, class T>
HWY_INLINE std::int32_t dot(const T* a, const std::int8_t* b, std::size_t length) {
#if HWY_TARGET == HWY_SCALAR
  std::int32_t sum = 0;
  for (std::size_t i = 0; i < length; ++i) sum += a[i] * b[i];
  return sum;
#else
  const hn::Repartition<std::int32_t, decltype(kWords)> sums;
  auto low = hn::Zero(sums);
  auto high = hn::Zero(sums);
  for (std::size_t block = 0; block < length; block += kDotBlock) {
    if constexpr (kStreams) hwy::Prefetch(b + block + kPrefetchBytes);
    for (std::size_t i = block; i < block + kDotBlock; i += hn::Lanes(kWords))
      low = hn::ReorderWidenMulAccumulate(sums, load_words(a + i), load_words(b + i), low, high);
  }
  return hn::GetLane(hn::SumOfLanes(sums, hn::Add(low, high)));
#endif
}

}  // namespace

void run_dot_rows(std::span<const std::int16_t> probe, const std::int8_t* rows,
                  std::span<float> products) {
  if (products.size() == 1) {
    products[0] = static_cast<float>(dot<false>(probe.data(), rows, probe.size()));
    return;
  }
  for (float& product : products) {
    product = static_cast<float>(dot<true>(probe.data(), rows, probe.size()));
    rows += probe.size();
  }
}

std::int32_t run_dot_codes(const std::int8_t* a, const std::int8_t* b, int length) {
  return dot<false>(a, b, length);
}

}  // namespace frameloom::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frameloom {

HWY_EXPORT(run_dot_rows);
HWY_EXPORT(run_dot_codes);

void dot_rows(std::span<const std::int16_t> probe, const std::int8_t* rows,
              std::span<float> products) {
  HWY_DYNAMIC_DISPATCH(run_dot_rows)(probe, rows, products);
}

std::int32_t dot_codes(const std::int8_t* a, const std::int8_t* b, int length) {
  return HWY_DYNAMIC_DISPATCH(run_dot_codes)(a, b, length);
}

}  // namespace frameloom
#endif
