#include "kernels/reference.h"

#include <algorithm>
#include <cstring>

namespace frameloom {
namespace {

double sample_at(const Surface& surface, int plane, int x, int y) {
  const PictureFormat& format = surface.format;
  const Plane& samples = surface.planes[plane];
  const std::uint8_t* sample =
      samples.data + y * samples.stride + std::ptrdiff_t{x} * samples.step * format.sample_bytes();
  if (format.sample_bytes() == 1) return *sample;
  std::uint16_t wide = 0;
  std::memcpy(&wide, sample, sizeof wide);
  return wide;
}

/// A plane's value under the full-size pixel (x, y).
double value_at(const Surface& surface, int plane, int x, int y) {
  const PictureFormat& format = surface.format;
  if (plane == 0) return sample_at(surface, plane, x, y);
  const auto own_and_neighbour = [&](int pixel, int shift, int samples) {
    const int towards = format.smooth_chroma && shift == 1 ? pixel % 2 * 2 - 1 : 0;
    return std::array{pixel >> shift, std::clamp((pixel >> shift) + towards, 0, samples - 1)};
  };
  const auto xs = own_and_neighbour(x, format.chroma_shift_x, format.chroma_size().width);
  const auto ys = own_and_neighbour(y, format.chroma_shift_y, format.chroma_size().height);
  return (9 * sample_at(surface, plane, xs[0], ys[0]) +
          3 * sample_at(surface, plane, xs[1], ys[0]) +
          3 * sample_at(surface, plane, xs[0], ys[1]) + sample_at(surface, plane, xs[1], ys[1])) /
         16;
}

float filtered(const SamplingPass& pass, const Surface& surface, int plane, int column, int row) {
  const Taps& across = pass.x[0];
  const Taps& down = pass.y[0];
  double sum = 0;
  for (int j = 0; j < down.width; ++j) {
    for (int i = 0; i < across.width; ++i) {
      sum += value_at(surface, plane, across.starts[column] + i, down.starts[row] + j) *
             across.weights[column * across.width + i] * down.weights[row * down.width + j];
    }
  }
  return static_cast<float>(sum);
}

}  // namespace

std::vector<float> sample_reference(const SamplingPass& pass, const Surface& surface) {
  const Mapping& mapping = pass.mapping;
  std::vector<float> frame(std::size_t{3} * mapping.x.count * mapping.y.count);
  for (int row = 0; row < mapping.y.count; ++row) {
    for (int column = 0; column < mapping.x.count; ++column) {
      float coded[3] = {};
      for (int plane = 0; plane < surface.format.plane_count(); ++plane) {
        coded[plane] = filtered(pass, surface, plane, column, row);
      }
      float rgb[3];
      convert_pixel(pass.color, coded, rgb);
      const std::int64_t pixel =
          mapping.transpose ? column * mapping.y.count + row : row * mapping.x.count + column;
      for (int c = 0; c < 3; ++c)
        frame[pixel * pass.pixel_stride() + c * pass.channel_stride()] = rgb[c];
    }
  }
  return frame;
}

}  // namespace frameloom
