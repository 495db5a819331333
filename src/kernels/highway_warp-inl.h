// The filter of a warp, with the lanes along a row of the source. Compiled once for each
// instruction set.
#if defined(FRAMELOOM_HIGHWAY_WARP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FRAMELOOM_HIGHWAY_WARP_INL_H
#undef FRAMELOOM_HIGHWAY_WARP_INL_H
#else
#define FRAMELOOM_HIGHWAY_WARP_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/highway_filter-inl.h"

HWY_BEFORE_NAMESPACE();
namespace frameloom::HWY_NAMESPACE {

template <bool kCubic>
HWY_INLINE Vector filter_weights(Vector distances) {
  const Floats d;
  const Vector x = hn::Abs(distances);
  const Vector one = hn::Set(d, 1);
  if constexpr (!kCubic) return hn::Max(one - x, hn::Zero(d));
  const Vector near = hn::MulAdd(hn::MulAdd(hn::Set(d, 1.5F), x, hn::Set(d, -2.5F)) * x, x, one);
  const Vector far =
      hn::MulAdd(hn::MulAdd(hn::MulAdd(hn::Set(d, -0.5F), x, hn::Set(d, 2.5F)), x, hn::Set(d, -4)),
                 x, one + one);
  return hn::IfThenElse(x < one, near, hn::IfThenElseZero(x < one + one, far));
}

/// Fills `values[i][at]` for `kPlanes` planes that share a filter, each at least a vector wide.
template <class Sample, bool kCubic, int kPlanes>
HWY_INLINE void warp_pixel(const Plane* planes, const WarpFilter& across, const WarpFilter& down,
                           int width, float x, float y, float* const* values, std::ptrdiff_t at) {
  const Floats d;
  x *= across.scale, y *= down.scale;
  const int top = down.first_for(y), bottom = down.last_for(y), right = across.last_for(x);
  Vector sums[kPlanes];
  for (Vector& sum : sums) sum = hn::Zero(d);
  Vector all_weights = hn::Zero(d);
  for (int next = across.first_for(x); next <= right; next += kLanes) {
    // The last vector steps back, so as not to read past the row.
    const int left = std::min<int>(next, width - kLanes);
    const Vector columns = hn::Iota(d, 0) + hn::Set(d, static_cast<float>(left));
    const auto wanted = hn::And(columns >= hn::Set(d, static_cast<float>(next)),
                                columns <= hn::Set(d, static_cast<float>(right)));
    const Vector weights = hn::IfThenElseZero(
        wanted,
        filter_weights<kCubic>((columns + hn::Set(d, 0.5F - x)) * hn::Set(d, across.narrowing)));
    for (int row = top; row <= bottom; ++row) {
      const Vector both = weights * hn::Set(d, down.weight(kCubic, row, y));
      all_weights = all_weights + both;
      for (int i = 0; i < kPlanes; ++i)
        sums[i] = hn::MulAdd(
            both,
            load_samples(reinterpret_cast<const Sample*>(planes[i].data + row * planes[i].stride) +
                         left),
            sums[i]);
    }
  }
  const float share = 1 / hn::GetLane(hn::SumOfLanes(d, all_weights));
  for (int i = 0; i < kPlanes; ++i) values[i][at] = hn::GetLane(hn::SumOfLanes(d, sums[i])) * share;
}

/// The coded values of `count` outputs of a row from `first` on, which all have picture.
template <class Sample, bool kCubic>
void warp_row(const WarpPass& shared, const Surface& surface, int row, int first, int count,
              std::array<float*, 3> values) {
  const WarpPass pass = shared;  // A copy, which the stores below cannot alias.
  const std::array<Plane, 3> planes = surface.planes;
  const int plane_count = surface.format.plane_count();
  const int widths[] = {surface.format.size.width,
                        surface.format.plane_size(plane_count - 1).width};
  const bool in_vectors = planes[0].step == 1 && widths[1] >= kLanes;
  for (int i = 0; i < count; ++i) {
    const float x = pass.warp.x.center(first + i, row);
    const float y = pass.warp.y.center(first + i, row);
    if (!in_vectors) {
      for (int plane = 0; plane < plane_count; ++plane)
        values[plane][i] = pass.filter<Sample>(planes[plane], plane > 0, x, y);
      continue;
    }
    warp_pixel<Sample, kCubic, 1>(&planes[0], pass.x[0], pass.y[0], widths[0], x, y, &values[0], i);
    if (plane_count > 1)
      warp_pixel<Sample, kCubic, 2>(&planes[1], pass.x[1], pass.y[1], widths[1], x, y, &values[1],
                                    i);
  }
}

}  // namespace frameloom::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
