#include "kernels/cpu_convolution.h"

#include <algorithm>

#include "kernels/highway_rows.h"

namespace frameloom {
namespace {

int padded_length(const Convolution::Axis& axis, int length) {
  return axis.reach(axis.outputs(length));
}

}  // namespace

CpuConvolution::CpuConvolution(const Convolution& convolution, const Weights& weights)
    : convolution_(convolution),
      blocks_((convolution.channels + kBlock - 1) / kBlock),
      bias_(std::size_t{1} * blocks_ * kBlock) {
  const int rows = convolution.down.kernel, columns = convolution.across.kernel;
  const std::int64_t last = weight_index(convolution, weights, convolution.channels - 1, 2,
                                         convolution.time.kernel - 1, rows - 1, columns - 1);
  std::vector<float> given(last + 1);
  widen_row(weights.kernel, weights.dtype, given);
  if (weights.bias != nullptr)
    widen_row(weights.bias, weights.dtype, std::span(bias_).first(convolution.channels));
  const std::int64_t taps = convolution.taps() * convolution.groups;
  kernel_.resize(bias_.size() * taps);
  for (int channel = 0; channel < convolution.channels; ++channel) {
    float* to = &kernel_[channel / kBlock * taps * kBlock + channel % kBlock];
    for (int line = 0; line < convolution.time.kernel * rows; ++line) {
      for (int tap = 0; tap < 3 * columns; ++tap, to += kBlock) {
        const std::int64_t from =
            weight_index(convolution, weights, channel, tap % 3, line / rows, line % rows, tap / 3);
        if (from >= 0) *to = given[from];
      }
    }
  }
}

void CpuConvolution::pad(const Supply& supply, int frames, Size size, Scratch& scratch) const {
  const auto source = [&](const Convolution::Axis& axis, int at, int length) {
    return padded_position(at - axis.before, length, convolution_.padding);
  };
  const Convolution::Axis& across = convolution_.across;
  const int times = padded_length(convolution_.time, frames);
  const int rows = padded_length(convolution_.down, size.height);
  const int columns = padded_length(across, size.width);
  const int inner = std::clamp(columns - across.before, 0, size.width);
  scratch.frame.resize(std::size_t{3} * size.height * size.width);
  scratch.padded.resize(std::size_t{3} * times * rows * columns);
  float* to = scratch.padded.data();
  for (int time = 0; time < times; ++time) {
    const int frame = source(convolution_.time, time, frames);
    if (frame >= 0) supply(frame, scratch.frame.data());
    for (int row = 0; row < rows; ++row) {
      const int y = frame < 0 ? -1 : source(convolution_.down, row, size.height);
      const float* from = &scratch.frame[std::size_t{3} * std::max(y, 0) * size.width];
      for (int column = 0; column < columns;) {
        const int x = y < 0 ? -1 : source(across, column, size.width);
        const int run = column == across.before ? inner : 1;
        to = x < 0 ? std::fill_n(to, 3 * run, 0.F)
                   : std::copy_n(from + std::ptrdiff_t{3} * x, 3 * run, to);
        column += run;
      }
    }
  }
}

void CpuConvolution::run(const Supply& supply, int frames, Size size, std::int64_t sample,
                         const KernelOutput& activations, Scratch& scratch) const {
  const auto& [channels, down, across, temporal, time, groups, padding] = convolution_;
  pad(supply, frames, size, scratch);
  const std::ptrdiff_t row_pitch = std::ptrdiff_t{3} * padded_length(across, size.width);
  const std::ptrdiff_t frame_pitch = row_pitch * padded_length(down, size.height);
  std::vector<std::ptrdiff_t> offsets;
  for (std::ptrdiff_t t = 0; t < time.kernel; ++t) {
    for (std::ptrdiff_t y = 0; y < down.kernel; ++y) {
      for (std::ptrdiff_t tap = 0; tap < std::ptrdiff_t{3} * across.kernel; ++tap)
        offsets.push_back(t * time.dilation * frame_pitch + y * down.dilation * row_pitch +
                          tap / 3 * across.dilation * 3 + tap % 3);
    }
  }
  const std::int64_t height = down.outputs(size.height), width = across.outputs(size.width);
  const std::int64_t lines = time.outputs(frames) * height;
  const auto pitch = std::ssize(bias_);
  scratch.row.resize(width * pitch);
  scratch.channel.resize(width);
  const DType dtype = activations.dtype;
  const auto write = [&](std::span<const float> values, std::int64_t at) {
    narrow_row(values, dtype, static_cast<std::uint8_t*>(activations.data) + at * size_of(dtype));
  };
  const std::int64_t first = sample * lines * width * channels;
  for (std::int64_t line = 0; line < lines; ++line) {
    const float* pixels = &scratch.padded[line / height * time.stride * frame_pitch +
                                          line % height * down.stride * row_pitch];
    convolve_row({pixels, std::ptrdiff_t{3} * across.stride, width, offsets, kernel_.data(), bias_},
                 scratch.row.data());
    if (activations.layout == ChannelOrder::kFirst) {
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        for (std::int64_t x = 0; x < width; ++x)
          scratch.channel[x] = scratch.row[x * pitch + channel];
        write(scratch.channel, first + (channel * lines + line) * width);
      }
      continue;
    }
    for (std::int64_t x = 1; pitch != channels && x < width; ++x)
      std::copy_n(&scratch.row[x * pitch], channels, &scratch.row[x * channels]);
    write(std::span(scratch.row).first(width * channels), first + line * width * channels);
  }
}

}  // namespace frameloom
