#include "decode/frame_surface.h"

extern "C" {
#include <libswscale/swscale.h>
}

#include <algorithm>

#include "decode/decoder.h"
#include "media/libav/pixel_format.h"

namespace frameloom {
namespace {

/// libswscale would take the colours through YUV.
void look_up_colors(const AVFrame& indexed, AVFrame& gbr) {
  const auto* palette = reinterpret_cast<const std::uint32_t*>(indexed.data[1]);
  constexpr std::array kShifts{8, 0, 16};
  for (int plane = 0; plane < 3; ++plane) {
    for (std::ptrdiff_t y = 0; y < indexed.height; ++y) {
      const std::uint8_t* from = indexed.data[0] + y * indexed.linesize[0];
      std::transform(from, from + indexed.width, gbr.data[plane] + y * gbr.linesize[plane],
                     [&](std::uint8_t entry) { return palette[entry] >> kShifts[plane]; });
    }
  }
}

}  // namespace

void FrameViewer::FreeScaler::operator()(SwsContext* scaler) const { sws_freeContext(scaler); }

const AVFrame& FrameViewer::unpack(const AVFrame& frame, AVPixelFormat planar) {
  if (!unpacked_ || unpacked_->width != frame.width || unpacked_->height != frame.height ||
      unpacked_->format != planar) {
    auto fresh = libav::own(av_frame_alloc());
    fresh->width = frame.width;
    fresh->height = frame.height;
    fresh->format = planar;
    if (av_frame_get_buffer(fresh.get(), 0) < 0) throw std::bad_alloc();
    unpacked_ = std::move(fresh);
  }
  if (frame.format == AV_PIX_FMT_PAL8) {
    look_up_colors(frame, *unpacked_);
    return *unpacked_;
  }
  const auto packed = static_cast<AVPixelFormat>(frame.format);
  scaler_.reset(sws_getCachedContext(
      scaler_.release(), frame.width, frame.height, packed, frame.width, frame.height, planar,
      SWS_POINT | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INP | SWS_FULL_CHR_H_INT, nullptr, nullptr,
      nullptr));
  if (!scaler_)
    throw DecodeFailure(std::string("pixel format ") + av_get_pix_fmt_name(packed) +
                        " is not supported");
  sws_scale(scaler_.get(), frame.data, frame.linesize, 0, frame.height, unpacked_->data,
            unpacked_->linesize);
  return *unpacked_;
}

Surface FrameViewer::view(const AVFrame& frame) {
  const AVPixelFormat planar = libav::planar_equivalent(static_cast<AVPixelFormat>(frame.format));
  const AVFrame& pixels = planar == frame.format ? frame : unpack(frame, planar);
  Surface surface{.format = libav::picture_format(frame)};
  const PictureFormat& format = surface.format;
  for (int plane = 0; plane < format.plane_count(); ++plane) {
    const auto left =
        static_cast<std::ptrdiff_t>(frame.crop_left >> (plane > 0 ? format.chroma_shift_x : 0));
    const auto top =
        static_cast<std::ptrdiff_t>(frame.crop_top >> (plane > 0 ? format.chroma_shift_y : 0));
    const std::ptrdiff_t stride = pixels.linesize[plane];
    surface.planes[plane] = {pixels.data[plane] + top * stride + left * format.sample_bytes(),
                             stride};
  }
  return surface;
}

}  // namespace frameloom
