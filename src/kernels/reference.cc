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

/// False where the output has no picture.
bool coded_at(const SamplingPass& pass, const Surface& surface, int column, int row,
              float (&coded)[3]) {
  const Mapping& mapping = pass.mapping;
  const int planes = surface.format.plane_count();
  if (column < 0 || row < 0 || column >= mapping.content.width || row >= mapping.content.height)
    return false;
  if (mapping.warp) {
    return surface.format.sample_bytes() == 1
               ? pass.warp.sample<std::uint8_t>(surface.planes.data(), planes, column, row, coded)
               : pass.warp.sample<std::uint16_t>(surface.planes.data(), planes, column, row, coded);
  }
  if (mapping.transpose) std::swap(column, row);
  for (int plane = 0; plane < planes; ++plane)
    coded[plane] = filtered(pass, surface, plane, column, row);
  return true;
}

}  // namespace

std::vector<float> sample_reference(const SamplingPass& pass, const Surface& surface) {
  const Mapping& mapping = pass.mapping;
  std::vector<float> frame(std::size_t{3} * mapping.canvas.height * mapping.canvas.width);
  for (int row = -mapping.top; row < mapping.canvas.height - mapping.top; ++row) {
    for (int column = -mapping.left; column < mapping.canvas.width - mapping.left; ++column) {
      float coded[3] = {};
      float rgb[3];
      std::ranges::copy(pass.color.fill, rgb);
      if (coded_at(pass, surface, column, row, coded)) convert_pixel(pass.color, coded, rgb);
      for (int c = 0; c < 3; ++c)
        frame[pass.pixel_at(column, row) * pass.pixel_stride() + c * pass.channel_stride()] =
            rgb[c];
    }
  }
  return frame;
}

}  // namespace frameloom
