// The antialiased filter, by one warp for 32 x kStripRows outputs along the stored axes. It filters
// down with 16-byte loads into shared memory, and then across. Weights are computed where they are
// used, so a batch whose frames all have other crops needs no tables.
#pragma once

#include "cuda/tile.cuh"

namespace frameloom::gpu {

/// An integer's bits are a denormal float that is proportional to it, and multiplying those takes
/// no longer. That spares a conversion for each sample. The first factor goes into the weights and
/// the second into the result.
constexpr float kLift = 0x1p120F;
constexpr float kRemainingLift = 0x1p29F;

/// One output's weights along one axis. Pixels are counted from the middle of its footprint.
struct Weigher {
  __device__ Weigher(const AxisFilter& filter, int output) {
    const Footprint print = filter.footprint(output);
    first = print.first, last = print.last;
    half_length = 0.5F * static_cast<float>(last - first);
    narrowing = static_cast<float>(filter.narrowing);
    offset = static_cast<float>(0.5 * (first + last + 1) - print.center) * narrowing;
  }

  __device__ float position(int pixel) const {
    return static_cast<float>(pixel - first) - half_length;
  }
  /// For a position within the footprint.
  __device__ float inner(float at, bool cubic) const {
    const float distance = fmaf(at, narrowing, offset);
    return cubic ? filter_weight(true, distance) : __saturatef(1 - fabsf(distance));
  }
  __device__ float anywhere(float at, bool cubic) const {
    return fabsf(at) <= half_length ? inner(at, cubic) : 0;
  }

  int first, last;
  float half_length, narrowing, offset;
};

/// The same for the samples of a plane, with the upsampling folded in as in make_taps().
struct PlaneWeigher {
  __device__ int first() const {
    return smooth ? max(pixels.first - 1, 0) >> 1 : pixels.first >> shift;
  }
  __device__ int last() const {
    return smooth ? min((pixels.last + 1) >> 1, samples - 1) : pixels.last >> shift;
  }
  __device__ float position(int sample) const { return pixels.position(sample << shift); }

  /// Of the sample that is `ahead` of the one at this position.
  __device__ float weight(int sample, float at, int ahead) const {
    at += static_cast<float>(ahead << shift);
    const auto pixel = [&](int next) { return pixels.anywhere(at + next, cubic); };
    const float own = pixels.anywhere(at, cubic);
    if (shift == 0) return own;
    const float second = pixel(1);
    if (shift == 2) return own + second + pixel(2) + pixel(3);
    if (!smooth) return own + second;
    if (sample + ahead >= samples) return 0;
    return 0.75F * (own + second) + 0.25F * (sample + ahead == 0 ? own : pixel(-1)) +
           0.25F * (sample + ahead == samples - 1 ? second : pixel(2));
  }

  const Weigher& pixels;
  bool cubic;
  int shift = 0;
  bool smooth = false;
  int samples = 0;
};

/// Filters the 16 bytes at `column` down, and returns the sum of the weights.
template <class Sample>
__device__ __forceinline__ float filter_down(const std::uint8_t* column, int stride,
                                             const PlaneWeigher& down, float4* to) {
  constexpr int kEach = 4 / sizeof(Sample);
  constexpr int kInFlight = 4;
  float sums[4 * kEach] = {};
  float total = 0;
  const int last = down.last();
  column += std::int64_t{down.first()} * stride;
  for (int row = down.first(); row <= last; row += kInFlight, column += kInFlight * stride) {
    uint4 loaded[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i)
      loaded[i] = load_source(column + min(i, last - row) * stride);
    const float at = down.position(row);
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (row + i > last) break;
      const float weight =
          down.shift == 0 ? down.pixels.inner(at + i, down.cubic) : down.weight(row, at, i);
      total += weight;
      const unsigned words[] = {loaded[i].x, loaded[i].y, loaded[i].z, loaded[i].w};
#pragma unroll
      for (int k = 0; k < 4 * kEach; ++k) {
        const unsigned part = kEach == 4 ? 0x4440 + k % 4 : 0x4410 + k % 2 * 0x22;
        const float sample = __uint_as_float(__byte_perm(words[k / kEach], 0, part));
        sums[k] = fmaf(weight * kLift, sample, sums[k]);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < kEach; ++i)
    to[i] = {sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]};
  return total;
}

/// The sums of an output's weights.
struct Totals {
  float across = 0;
  float down = 0;
};

/// Adds to `sums` a plane of kParts interleaved components, for this lane's column. `down` is for
/// row lane % kStripRows.
template <class Sample, int kParts>
__device__ __forceinline__ Totals filter_plane(const std::uint8_t* plane, int stride,
                                               const PlaneWeigher& across, const PlaneWeigher& down,
                                               float* strip, float (*sums)[kStripRows]) {
  constexpr int kPerLoad = 16 / sizeof(Sample) / kParts;
  constexpr int kPerRead = 4 / kParts;
  constexpr int kHeld = kStripSamples / kParts;
  const int lane = threadIdx.x % 32;
  const int first = across.first() & -kPerRead, last = across.last();
  const int end = __reduce_max_sync(~0U, last) + 1;
  Totals totals;
  for (int left = __reduce_min_sync(~0U, first) & -kPerLoad; left < end; left += kHeld) {
    const int right = min(left + kHeld, end);
    float* own = strip + lane % kStripRows * kStripPitch;
    for (int x = left + lane / kStripRows * kPerLoad; x < right; x += 32 / kStripRows * kPerLoad) {
      totals.down = filter_down<Sample>(plane + x * kParts * sizeof(Sample), stride, down,
                                        reinterpret_cast<float4*>(own + (x - left) * kParts));
    }
    __syncwarp();
#pragma unroll 1
    for (int x = max(first, left); x < min(last + 1, right); x += kPerRead) {
      const float at = across.position(x);
      float weights[kPerRead];
#pragma unroll
      for (int i = 0; i < kPerRead; ++i) totals.across += weights[i] = across.weight(x, at, i);
#pragma unroll
      for (int row = 0; row < kStripRows; ++row) {
        const float4 read =
            *reinterpret_cast<const float4*>(strip + row * kStripPitch + (x - left) * kParts);
        const float values[] = {read.x, read.y, read.z, read.w};
#pragma unroll
        for (int i = 0; i < 4; ++i)
          sums[i % kParts][row] = fmaf(weights[i / kParts], values[i], sums[i % kParts][row]);
      }
    }
    __syncwarp();
  }
  return totals;
}

/// The coded values of this lane's `column` in the rows from `top`, up to `last_row`. kUsual fixes
/// the choices to bilinear 4:2:0 with repeated chroma.
template <class Sample, bool kUsual>
__device__ __forceinline__ void resample(const FramePass& pass, const std::uint8_t* buffer,
                                         int column, int top, int last_row, float* strip,
                                         float (&coded)[3][kStripRows]) {
  const PictureFormat& format = pass.format;
  const bool cubic = !kUsual && pass.mapping.interpolation == Interpolation::kBicubic;
  const Weigher x(pass.x, column);
  const Weigher y(pass.y, min(top + static_cast<int>(threadIdx.x % kStripRows), last_row));
  const Totals totals = filter_plane<Sample, 1>(buffer + pass.planes[0].offset,
                                                static_cast<int>(pass.planes[0].stride), {x, cubic},
                                                {y, cubic}, strip, coded);
  if (kUsual || !format.grey) {
    const auto chroma = [&](const Weigher& pixels, int shift, int length) {
      if (kUsual) return PlaneWeigher{pixels, cubic, 1};
      return PlaneWeigher{pixels, cubic, shift, format.smooth_chroma && shift == 1,
                          (length + 1) / 2};
    };
    filter_plane<Sample, 2>(buffer + pass.planes[1].offset, static_cast<int>(pass.planes[1].stride),
                            chroma(x, format.chroma_shift_x, format.size.width),
                            chroma(y, format.chroma_shift_y, format.size.height), strip, coded + 1);
  }
#pragma unroll
  for (int row = 0; row < kStripRows; ++row) {
    const float scale =
        __fdividef(kRemainingLift, totals.across * __shfl_sync(~0U, totals.down, row));
#pragma unroll
    for (int c = 0; c < 3; ++c) coded[c][row] *= scale;
  }
}

}  // namespace frameloom::gpu
