#include "transform/color_pipeline.h"

#include <fmt/core.h>

#include <array>

#include "frameloom/error.h"

namespace frameloom {
namespace {

using Matrix3 = std::array<std::array<double, 3>, 3>;

constexpr Matrix3 kIdentity{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
/// ITU-R BT.2407.
constexpr Matrix3 kBt2020ToBt709{
    {{1.6605, -0.5876, -0.0728}, {-0.1246, 1.1329, -0.0083}, {-0.0182, -0.1006, 1.1187}}};

Matrix3 from_luma_shares(double red, double blue) {
  const double green = 1 - red - blue;
  return {{{1, 0, 2 * (1 - red)},
           {1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green},
           {1, 2 * (1 - blue), 0}}};
}

/// To RGB from luma in [0, 1] and chroma in [-0.5, 0.5], by table 4 of ITU-T H.273.
Matrix3 decoding_matrix(Matrix matrix, const std::string& source) {
  switch (matrix) {
    case Matrix::kUnspecified:
    case Matrix::kBt470bg:
    case Matrix::kBt601:
      return from_luma_shares(0.299, 0.114);
    case Matrix::kBt709:
      return from_luma_shares(0.2126, 0.0722);
    case Matrix::kBt2020:
      return from_luma_shares(0.2627, 0.0593);
    case Matrix::kFcc:
      return from_luma_shares(0.30, 0.11);
    case Matrix::kSmpte240:
      return from_luma_shares(0.212, 0.087);
    case Matrix::kYcgco:
      return {{{1, -1, 1}, {1, 1, 0}, {1, -1, -1}}};
    case Matrix::kRgb:
      return {{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}};
  }
  throw MediaError(
      source, fmt::format("colour matrix {} of ITU-T H.273 is not supported; matrix= overrides it",
                          static_cast<int>(matrix)));
}

void set_conversion(const Surface& surface, Color tags, const std::string& source,
                    ColorPipeline& pipeline) {
  const PictureFormat& format = surface.format;
  const Matrix3 matrix = decoding_matrix(format.grey ? Matrix::kBt601 : tags.matrix, source);
  const double level = 1 << (format.bit_depth - 8 + surface.padding_bits);
  const double top = ((1 << format.bit_depth) - 1) << surface.padding_bits;
  const bool full = tags.range == Range::kFull;
  for (int plane = 0; plane < format.plane_count(); ++plane) {
    const bool chroma = plane > 0 && tags.matrix != Matrix::kRgb;
    const double zero = level * (chroma ? 128 : (full ? 0 : 16));
    const double extent = full ? top : level * (chroma ? 224 : 219);
    for (int c = 0; c < 3; ++c) {
      pipeline.to_rgb[c][plane] = static_cast<float>(matrix[c][plane] / extent);
      pipeline.to_rgb[c][3] -= static_cast<float>(matrix[c][plane] * zero / extent);
    }
  }
}

}  // namespace

ColorPipeline make_color_pipeline(const Surface& surface, const Transform& transform, DType dtype,
                                  const std::string& source) {
  const Color tags = Color{transform.matrix, transform.range}.completed_by(surface.format.color);
  ColorPipeline pipeline;
  set_conversion(surface, tags, source, pipeline);

  if (!transform.keep_hdr && tags.transfer == Transfer::kPq) pipeline.hdr = HdrCurve::kPq;
  if (!transform.keep_hdr && tags.transfer == Transfer::kHlg) pipeline.hdr = HdrCurve::kHlg;
  const bool wide =
      tags.primaries == Primaries::kBt2020 || tags.primaries == Primaries::kUnspecified;
  const Normalize normalize = transform.normalize.value_or(Normalize());
  for (int c = 0; c < 3; ++c) {
    for (int from = 0; from < 3; ++from) {
      pipeline.gamut[c][from] = static_cast<float>((wide ? kBt2020ToBt709 : kIdentity)[c][from]);
    }
    pipeline.scale[c] = dtype == DType::kUint8 ? 255 : 1 / normalize.std[c];
    pipeline.bias[c] = -normalize.mean[c] / normalize.std[c];
  }
  return pipeline;
}

}  // namespace frameloom
