// The pass works on strips of as many output rows as a vector has lanes. It filters down with the
// lanes along a row, transposes, and filters across with the lanes along a column, so that neither
// filter needs a gather or a horizontal sum.
#include "kernels/highway_kernel.h"

#include <memory>

#include "kernels/sampler.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/highway_kernel.cc"
#include <hwy/foreach_target.h>  // Before highway.h.
#include <hwy/highway.h>

#include "kernels/highway_bytes-inl.h"
#include "kernels/highway_filter-inl.h"
#include "kernels/highway_pack-inl.h"
#include "kernels/highway_warp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace frameloom::HWY_NAMESPACE {
namespace {

class Kernel {
 public:
  Kernel(const SamplingPass& pass, const Surface& surface, void* frame, std::vector<float>& scratch)
      : pass_(pass),
        surface_(surface),
        frame_(static_cast<std::uint8_t*>(frame)),
        pixel_bytes_(static_cast<std::ptrdiff_t>(size_of(pass.dtype)) * pass.pixel_stride()),
        packing_(pass),
        pack_(pass.layout == ChannelOrder::kLast ? pack_for<ChannelOrder::kLast>(pass.dtype)
                                                 : pack_for<ChannelOrder::kFirst>(pass.dtype)),
        filter_down_(surface.format.sample_bytes() == 1 ? filter_down<std::uint8_t>
                                                        : filter_down<std::uint16_t>),
        source_pitch_(padded((pass.x[0].end - pass.x[0].begin) * surface.planes[0].step)),
        output_pitch_(padded(std::max(pass.x[0].count, pass.mapping.canvas.width))) {
    constexpr std::size_t kCacheLine = 64;
    const std::size_t floats = kLanes * (2 * source_pitch_ + 3 * output_pitch_);
    scratch.resize(std::max(scratch.size(), floats + kCacheLine));
    void* start = scratch.data();
    std::size_t space = scratch.size() * sizeof(float);
    rows_ = static_cast<float*>(std::align(kCacheLine, floats * sizeof(float), start, space));
    columns_ = rows_ + kLanes * source_pitch_;
    filtered_ = columns_ + kLanes * source_pitch_;
  }

  void run() {
    const Mapping& mapping = pass_.mapping;
    if (mapping.content != mapping.canvas) fill_borders();
    if (mapping.is_blank()) return;
    if (mapping.warp) return warp();
    const bool same_columns = mapping.x.span == mapping.x.count && pass_.x[0].width == 1 &&
                              !mapping.transpose && surface_.format.chroma_shift_x <= 1 &&
                              !surface_.format.smooth_chroma && surface_.planes[0].step == 1;
    if (same_columns && convert_bytes(pass_, surface_, packing_, frame_)) return;
    for (int row = 0; row < mapping.y.count; row += same_columns ? 1 : kLanes) {
      same_columns ? convert_row(row) : convert_strip(row);
    }
  }

 private:
  /// Room for whole vectors past the end, in an odd number of cache lines so that rows do not
  /// compete for the same cache sets.
  static std::ptrdiff_t padded(int count) { return std::ptrdiff_t{(count / 16 + 3) | 1} * 16; }

  /// A grey picture leaves the chroma planes with old, finite values, which its matrix ignores.
  float* filtered(int plane) const { return filtered_ + plane * kLanes * output_pitch_; }
  std::array<float*, 3> filtered_at(std::ptrdiff_t offset) const {
    return {filtered(0) + offset, filtered(1) + offset, filtered(2) + offset};
  }

  /// Columns and rows count from the picture's corner.
  void fill(int row, int first, int end) const {
    pack_(packing_.filling(pass_.color), filtered_at(0), end - first,
          frame_ + pass_.pixel_at(first, row) * pixel_bytes_);
  }

  void fill_borders() const {
    const Mapping& mapping = pass_.mapping;
    for (int row = -mapping.top; row < mapping.canvas.height - mapping.top; ++row) {
      fill(row, -mapping.left, 0);
      fill(row, row >= 0 && row < mapping.content.height ? mapping.content.width : 0,
           mapping.canvas.width - mapping.left);
    }
  }

  void warp() {
    const Warp& warp = pass_.warp.warp;
    const Size size = pass_.mapping.content;
    const auto filter_row =
        surface_.format.sample_bytes() == 1
            ? (pass_.warp.cubic ? warp_row<std::uint8_t, true> : warp_row<std::uint8_t, false>)
            : (pass_.warp.cubic ? warp_row<std::uint16_t, true> : warp_row<std::uint16_t, false>);
    for (int row = 0; row < size.height; ++row) {
      const auto is_blank = [&](int x) {
        return !warp.x.covers(warp.x.center(x, row)) || !warp.y.covers(warp.y.center(x, row));
      };
      int first = 0, end = size.width;
      while (first < end && is_blank(first)) ++first;
      while (first < end && is_blank(end - 1)) --end;
      fill(row, 0, first), fill(row, end, size.width);
      filter_row(pass_.warp, surface_, row, first, end - first, filtered_at(0));
      emit(filtered_at(0), pass_.pixel_at(first, row), end - first);
    }
  }

  void down(int plane, int row, float* to) const {
    const int kind = std::min(plane, 1);
    filter_down_(surface_.planes[plane], pass_.x[kind], pass_.y[kind], row, to);
  }

  /// For passes that keep the columns as they are, such as full-size frames.
  void convert_row(int row) {
    const int width = pass_.x[0].count;
    std::array<float*, 3> planes = filtered_at(0);
    for (int plane = 0; plane < surface_.format.plane_count(); ++plane) {
      const bool halved = plane > 0 && surface_.format.chroma_shift_x == 1;
      down(plane, row, halved ? rows_ : filtered(plane));
      if (!halved) continue;
      double_up(rows_, pass_.x[1].end - pass_.x[1].begin, filtered(plane));
      planes[plane] += pass_.x[0].begin % 2;
    }
    emit(planes, pass_.pixel_at(0, row), width);
  }

  void convert_strip(int top) {
    const Mapping& mapping = pass_.mapping;
    const int step = surface_.planes[0].step;
    // The last plane comes first in an interleaved pixel, and one pass down serves all three.
    const int last = surface_.format.plane_count() - 1;
    for (int plane = last; plane >= 0; --plane) {
      const Taps& across = pass_.x[std::min(plane, 1)];
      if (step == 1 || plane == last) {
        for (int i = 0; i < kLanes; ++i) down(plane, top + i, rows_ + i * source_pitch_);
        rows_to_columns(rows_, source_pitch_, (across.end - across.begin) * step, columns_);
      }
      const std::ptrdiff_t channel = step == 1 ? 0 : (plane + 1) % 3;
      (mapping.transpose ? filter_across<true>
                         : filter_across<false>)(columns_ + channel * kLanes, step * kLanes, across,
                                                 output_pitch_, filtered(plane));
    }
    const std::ptrdiff_t height = std::min<std::ptrdiff_t>(kLanes, mapping.y.count - top);
    if (mapping.transpose) {
      for (std::ptrdiff_t x = 0; x < mapping.x.count; ++x)
        emit(filtered_at(x * kLanes), pass_.pixel_at(top, x), height);
    } else {
      for (std::ptrdiff_t y = 0; y < height; ++y)
        emit(filtered_at(y * output_pitch_), pass_.pixel_at(0, top + y), mapping.x.count);
    }
  }

  void emit(const std::array<float*, 3>& planes, std::ptrdiff_t first_pixel, std::ptrdiff_t count) {
    if (!pass_.color.linear()) to_rgb_in_place(pass_.color, planes, count);
    pack_(packing_, planes, count, frame_ + first_pixel * pixel_bytes_);
  }

  const SamplingPass& pass_;
  const Surface& surface_;
  std::uint8_t* frame_;
  std::ptrdiff_t pixel_bytes_;
  Packing packing_;
  Pack pack_;
  decltype(&filter_down<std::uint8_t>) filter_down_;
  std::ptrdiff_t source_pitch_;
  std::ptrdiff_t output_pitch_;
  float* rows_;
  float* columns_;
  float* filtered_;
};

}  // namespace

void run_kernel(const SamplingPass& pass, const Surface& surface, void* frame,
                std::vector<float>& scratch) {
  Kernel(pass, surface, frame, scratch).run();
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace frameloom::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frameloom {

HWY_EXPORT(run_kernel);
HWY_EXPORT(target_name);

void sample_highway(const SamplingPass& pass, const Surface& surface, void* frame,
                    std::vector<float>& scratch) {
  HWY_DYNAMIC_DISPATCH(run_kernel)(pass, surface, frame, scratch);
}

std::string cpu_kernel_name() {
  return std::string("Highway ") + HWY_DYNAMIC_DISPATCH(target_name)();
}

}  // namespace frameloom
#endif
