#include "layout/build/scaler.h"

extern "C" {
#include <libswscale/swscale.h>
}

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace frameloom::layout {
namespace {

constexpr int kLeastSide = 16;

void copy_plane(const Plane& from, Size size, int sample_bytes, std::uint8_t* to,
                std::ptrdiff_t stride) {
  for (std::ptrdiff_t y = 0; y < size.height; ++y, to += stride) {
    const std::uint8_t* row = from.data + y * from.stride;
    if (from.step == 1) std::memcpy(to, row, std::size_t{1} * size.width * sample_bytes);
    for (std::ptrdiff_t x = 0; from.step > 1 && x < size.width; ++x) to[x] = row[x * from.step];
  }
}

/// Repeats the last column and row of `filled` up to `whole`.
void extend(std::uint8_t* plane, std::ptrdiff_t stride, Size filled, Size whole, int bytes) {
  for (std::ptrdiff_t y = 0; y < whole.height; ++y) {
    std::uint8_t* row = plane + y * stride;
    if (y >= filled.height) std::memcpy(row, row - stride, std::size_t{1} * filled.width * bytes);
    for (std::ptrdiff_t x = filled.width; x < whole.width; ++x)
      std::memcpy(row + x * bytes, row + (x - 1) * bytes, bytes);
  }
}

}  // namespace

void PlaneScaler::Free::operator()(SwsContext* context) const { sws_freeContext(context); }

PlaneScaler::PlaneScaler(Size from, int from_depth, Size to, int to_depth, Filter filter)
    : from_(from), sample_bytes_(from_depth > 8 ? 2 : 1) {
  if (from == to && from_depth == to_depth) return;
  const int flags = (filter == Filter::kSharp ? SWS_LANCZOS : SWS_BILINEAR) | SWS_ACCURATE_RND;
  context_.reset(sws_getContext(from.width, from.height, grey_format(from_depth), to.width,
                                to.height, grey_format(to_depth), flags, nullptr, nullptr,
                                nullptr));
  if (!context_) {
    throw std::invalid_argument(fmt::format("{}x{} at {} bits cannot be resized to {}x{}",
                                            from.height, from.width, from_depth, to.height,
                                            to.width));
  }
  padded_ = make_frame(grey_format(from_depth), from);
}

void PlaneScaler::scale(const Plane& from, std::uint8_t* to, std::ptrdiff_t stride) {
  if (!context_) return copy_plane(from, from_, sample_bytes_, to, stride);
  copy_plane(from, from_, sample_bytes_, padded_->data[0], padded_->linesize[0]);
  const std::array<std::uint8_t*, 4> planes{to};
  const std::array<int, 4> strides{static_cast<int>(stride)};
  sws_scale(context_.get(), padded_->data, padded_->linesize, 0, from_.height, planes.data(),
            strides.data());
}

libav::Owned<AVFrame> make_frame(AVPixelFormat format, Size size) {
  auto frame = libav::own(av_frame_alloc());
  frame->format = format;
  frame->width = size.width;
  frame->height = size.height;
  if (av_frame_get_buffer(frame.get(), 0) < 0) throw std::bad_alloc();
  return frame;
}

AVPixelFormat grey_format(int bit_depth) {
  return av_get_pix_fmt(bit_depth == 8 ? "gray" : fmt::format("gray{}", bit_depth).c_str());
}

PictureFormat coded_format(const PictureFormat& source, Size content) {
  const auto padded = [](int length) { return std::max(kLeastSide, length + length % 2); };
  PictureFormat coded = source;
  coded.size = {padded(content.height), padded(content.width)};
  coded.bit_depth = source.bit_depth > 8 ? 10 : 8;
  coded.grey = false;
  if (source.grey) {
    coded.chroma_shift_x = coded.chroma_shift_y = 1;
    coded.color.matrix = Matrix::kBt601;
  } else if (source.chroma_shift_x != 1 || source.chroma_shift_y > 1) {
    coded.chroma_shift_x = coded.chroma_shift_y = 0;
  }
  return coded;
}

AVPixelFormat pixel_format_of(const PictureFormat& coded) {
  const int chroma = coded.chroma_shift_y > 0 ? 420 : (coded.chroma_shift_x > 0 ? 422 : 444);
  return av_get_pix_fmt(fmt::format("yuv{}p{}", chroma, coded.bit_depth > 8 ? "10" : "").c_str());
}

PictureScaler::PictureScaler(const PictureFormat& source, Size region, Size content)
    : coded_(coded_format(source, content)), content_(coded_) {
  content_.size = content;
  PictureFormat from = source;
  from.size = region;
  for (int plane = 0; plane < source.plane_count(); ++plane) {
    planes_.emplace_back(from.plane_size(plane), from.bit_depth, content_.plane_size(plane),
                         coded_.bit_depth, PlaneScaler::Filter::kSharp);
  }
}

libav::Owned<AVFrame> PictureScaler::scale(const Surface& surface, Corner corner) {
  auto frame = make_frame(pixel_format_of(coded_), coded_.size);
  const PictureFormat& format = surface.format;
  for (int plane = 0; plane < 3; ++plane) {
    Size filled = content_.plane_size(plane);
    if (plane < format.plane_count()) {
      Plane from = surface.planes[plane];
      from.data += (corner.top >> (plane > 0 ? format.chroma_shift_y : 0)) * from.stride +
                   std::ptrdiff_t{corner.left >> (plane > 0 ? format.chroma_shift_x : 0)} *
                       from.step * format.sample_bytes();
      planes_[plane].scale(from, frame->data[plane], frame->linesize[plane]);
    } else {
      const auto neutral = static_cast<std::uint16_t>(1 << (coded_.bit_depth - 1));
      std::memcpy(frame->data[plane], &neutral, coded_.sample_bytes());
      filled = {1, 1};
    }
    extend(frame->data[plane], frame->linesize[plane], filled, coded_.plane_size(plane),
           coded_.sample_bytes());
  }
  return frame;
}

}  // namespace frameloom::layout
