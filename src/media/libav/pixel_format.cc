#include "media/libav/pixel_format.h"

namespace frameloom::libav {
namespace {

bool is_rgb(const AVPixFmtDescriptor& layout) {
  return (layout.flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0;
}

bool is_plain_planar(const AVPixFmtDescriptor& layout) {
  constexpr auto kAllowed = AV_PIX_FMT_FLAG_PLANAR | AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_ALPHA;
  if ((layout.flags & ~kAllowed) != 0) return false;
  for (int i = 0; i < layout.nb_components; ++i) {
    const AVComponentDescriptor& component = layout.comp[i];
    const bool plain = component.depth >= 8 && component.depth <= 16 && component.shift == 0 &&
                       component.step == (component.depth > 8 ? 2 : 1);
    if (!plain) return false;
  }
  return true;
}

}  // namespace

AVPixelFormat planar_equivalent(AVPixelFormat format) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(format);
  if (is_plain_planar(layout)) return format;
  const bool deep = layout.comp[0].depth > 8;
  if (is_rgb(layout)) return deep ? AV_PIX_FMT_GBRP16 : AV_PIX_FMT_GBRP;
  if (layout.nb_components < 3) return deep ? AV_PIX_FMT_GRAY16 : AV_PIX_FMT_GRAY8;
  if (layout.log2_chroma_h > 0) return deep ? AV_PIX_FMT_YUV420P16 : AV_PIX_FMT_YUV420P;
  if (layout.log2_chroma_w > 0) return deep ? AV_PIX_FMT_YUV422P16 : AV_PIX_FMT_YUV422P;
  return deep ? AV_PIX_FMT_YUV444P16 : AV_PIX_FMT_YUV444P;
}

Color color_from(AVColorSpace matrix, AVColorRange range, AVColorTransferCharacteristic transfer,
                 AVColorPrimaries primaries) {
  Color color{static_cast<Matrix>(matrix), Range::kUnspecified, static_cast<Transfer>(transfer),
              static_cast<Primaries>(primaries)};
  if (range == AVCOL_RANGE_MPEG) color.range = Range::kLimited;
  if (range == AVCOL_RANGE_JPEG) color.range = Range::kFull;
  return color;
}

PictureFormat picture_format(AVPixelFormat format, Size size, Color tags) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(planar_equivalent(format));
  const bool grey = layout.nb_components < 3;
  if (is_rgb(layout)) {
    tags.matrix = Matrix::kRgb;
    tags.range = Range::kFull;
  } else if (tags.matrix == Matrix::kRgb) {
    tags.matrix = Matrix::kUnspecified;
  }
  if (grey && tags.range == Range::kUnspecified) tags.range = Range::kFull;
  return {size, layout.comp[0].depth, layout.log2_chroma_w, layout.log2_chroma_h, grey, tags};
}

PictureFormat picture_format(const AVFrame& frame) {
  const Size size{frame.height - static_cast<int>(frame.crop_top + frame.crop_bottom),
                  frame.width - static_cast<int>(frame.crop_left + frame.crop_right)};
  return picture_format(
      static_cast<AVPixelFormat>(frame.format), size,
      color_from(frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries));
}

}  // namespace frameloom::libav
