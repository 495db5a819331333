#include "transform/color_pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "frameloom/error.h"

namespace frameloom {
namespace {

using Matrix3 = std::array<std::array<double, 3>, 3>;

constexpr Primaries kDisplayP3{12};
constexpr Matrix3 kIdentity{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
/// ITU-R BT.2407.
constexpr Matrix3 kBt2020ToBt709{
    {{1.6605, -0.5876, -0.0728}, {-0.1246, 1.1329, -0.0083}, {-0.0182, -0.1006, 1.1187}}};

/// The inverses of BT.2100's matrices for ICtCp under PQ; the second also goes on to BT.709.
constexpr Matrix3 kIctcpToLms{
    {{1, 0.0086090, 0.1110296}, {1, -0.0086090, -0.1110296}, {1, 0.5600313, -0.3206272}}};
constexpr Matrix3 kLmsToBt709{
    {{6.17336, -5.32038, 0.14702}, {-1.32431, 2.56023, -0.23591}, {-0.01182, -0.26467, 1.27649}}};

Matrix3 from_luma_shares(double red, double blue) {
  const double green = 1 - red - blue;
  return {{{1, 0, 2 * (1 - red)},
           {1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green},
           {1, 2 * (1 - blue), 0}}};
}

/// To RGB from luma in [0, 1] and chroma in [-0.5, 0.5], by table 4 of ITU-T H.273.
Matrix3 decoding_matrix(Color tags, const std::string& source) {
  const Matrix matrix = tags.matrix;
  switch (matrix) {
    case Matrix::kFromPrimaries:
      if (tags.primaries == Primaries::kBt709) return from_luma_shares(0.2126, 0.0722);
      if (tags.primaries == Primaries::kBt2020) return from_luma_shares(0.2627, 0.0593);
      if (tags.primaries == kDisplayP3) return from_luma_shares(0.2290, 0.0793);
      break;
    case Matrix::kFromPrimariesConstant:
      if (tags.primaries != Primaries::kBt2020) break;
      [[fallthrough]];
    case Matrix::kBt2020Constant:
      if (tags.transfer == Transfer::kPq || tags.transfer == Transfer::kHlg) break;
      return kIdentity;
    case Matrix::kIctcp:
      if (tags.transfer == Transfer::kPq) return kIctcpToLms;
      break;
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
      source,
      fmt::format(
          "colour matrix {} of ITU-T H.273 is not supported with these tags; matrix= overrides it",
          static_cast<int>(matrix)));
}

void set_conversion(const Surface& surface, Color tags, const std::string& source,
                    ColorPipeline& pipeline) {
  const PictureFormat& format = surface.format;
  if (format.grey) tags.matrix = Matrix::kBt601;
  const Matrix3 matrix = decoding_matrix(tags, source);
  pipeline.constant_luminance =
      tags.matrix == Matrix::kBt2020Constant || tags.matrix == Matrix::kFromPrimariesConstant;
  if (pipeline.constant_luminance) pipeline.to_rgb[1][3] = pipeline.to_rgb[2][3] = 0.5;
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

void set_adjustment(const ColorAdjust& adjust, ColorPipeline& pipeline) {
  auto& target = pipeline.linear() ? pipeline.to_rgb : pipeline.adjust;
  ColorAdjust before;
  for (int c = 0; c < 3; ++c) std::ranges::copy(target[c], before.rows[c].begin());
  const ColorAdjust both = before.then(adjust);
  for (int c = 0; c < 3; ++c)
    std::ranges::transform(both.rows[c], target[c],
                           [](double value) { return static_cast<float>(value); });
}

}  // namespace

void set_scale_and_bias(DType dtype, const std::optional<Normalize>& normalize, float (&scale)[3],
                        float (&bias)[3]) {
  const Normalize own = normalize.value_or(Normalize());
  for (int c = 0; c < 3; ++c) {
    scale[c] = dtype == DType::kUint8 ? 255 : 1 / own.std[c];
    bias[c] = -own.mean[c] / own.std[c];
  }
}

ColorPipeline make_color_pipeline(const Surface& surface, const Transform& transform, DType dtype,
                                  const std::string& source, const ColorAdjust& adjust) {
  const Color tags = Color{transform.matrix, transform.range}.completed_by(surface.format.color);
  ColorPipeline pipeline;
  set_conversion(surface, tags, source, pipeline);

  if (!transform.keep_hdr && tags.transfer == Transfer::kPq) pipeline.hdr = HdrCurve::kPq;
  if (!transform.keep_hdr && tags.transfer == Transfer::kHlg) pipeline.hdr = HdrCurve::kHlg;
  const bool wide =
      tags.primaries == Primaries::kBt2020 || tags.primaries == Primaries::kUnspecified;
  const Matrix3& gamut =
      tags.matrix == Matrix::kIctcp ? kLmsToBt709 : (wide ? kBt2020ToBt709 : kIdentity);
  set_scale_and_bias(dtype, transform.normalize, pipeline.scale, pipeline.bias);
  for (int c = 0; c < 3; ++c) {
    for (int from = 0; from < 3; ++from) {
      pipeline.gamut[c][from] = static_cast<float>(gamut[c][from]);
    }
    pipeline.fill[c] = transform.fill[c] / 255 * pipeline.scale[c] + pipeline.bias[c];
  }
  pipeline.adjusted = adjust != ColorAdjust();
  if (pipeline.adjusted) set_adjustment(adjust, pipeline);
  return pipeline;
}

}  // namespace frameloom
