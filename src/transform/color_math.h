// From coded values to output values, for one pixel. Shared by host and CUDA code.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define FRAMELOOM_ANYWHERE __host__ __device__ inline
#else
#define FRAMELOOM_ANYWHERE inline
#endif

namespace frameloom {

enum class HdrCurve : std::uint8_t { kNone, kPq, kHlg };

struct ColorPipeline {
  /// RGB from 0 to 1 is `to_rgb` times (plane 0, plane 1, plane 2, 1), clamped.
  float to_rgb[3][4] = {};
  /// `to_rgb` gives Y, Cb + 0.5 and Cr + 0.5 of BT.2020 with constant luminance instead.
  bool constant_luminance = false;
  HdrCurve hdr = HdrCurve::kNone;
  /// Linear light to BT.709 primaries; only used with `hdr`.
  float gamut[3][3] = {};
  /// Colour steps, from (R, G, B, 1) to RGB. A linear pipeline has them in `to_rgb` already.
  float adjust[3][4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}};
  bool adjusted = false;
  /// The output is RGB * scale + bias.
  float scale[3] = {};
  float bias[3] = {};
  /// The output where there is no picture.
  float fill[3] = {};

  FRAMELOOM_ANYWHERE bool linear() const { return hdr == HdrCurve::kNone && !constant_luminance; }
  bool operator==(const ColorPipeline&) const = default;
};

namespace tone {

/// Light is counted in HDR reference whites of 203 cd/m2 (ITU-R BT.2408).
constexpr float kWhiteNits = 203;
/// A 1000 cd/m2 highlight becomes SDR white.
constexpr float kPeak = 1000 / kWhiteNits;
/// Light below this passes unchanged.
constexpr float kKnee = 0.5F;
/// Where the curves' pieces meet.
constexpr float kHlgJoint = 0.5F;
constexpr float kSrgbJoint = 0.0031308F;
constexpr float kSrgbSlope = 12.92F;
constexpr float kRedShare = 0.2627F;
constexpr float kGreenShare = 0.6780F;
constexpr float kBlueShare = 0.0593F;

/// The PQ EOTF of ITU-R BT.2100.
FRAMELOOM_ANYWHERE float pq_to_light(float coded) {
  const float root = powf(coded, 1 / 78.84375F);
  const float ratio = fmaxf(root - 0.8359375F, 0) / (18.8515625F - 18.6875F * root);
  return powf(ratio, 1 / 0.1593017578125F) * (10000 / kWhiteNits);
}

/// The inverse HLG OETF of ITU-R BT.2100: scene light from 0 to 1.
FRAMELOOM_ANYWHERE float hlg_to_scene(float coded) {
  if (coded <= kHlgJoint) return coded * coded / 3;
  return (expf((coded - 0.55991073F) / 0.17883277F) + 0.28466892F) / 12;
}

/// What a 1000 cd/m2 display multiplies scene light by, given its luminance.
FRAMELOOM_ANYWHERE float hlg_display_gain(float luminance) { return kPeak * powf(luminance, 0.2F); }

/// Where kPeak lies above the knee, in units of the room between the knee and SDR white.
constexpr float kWhite = (kPeak - kKnee) / (1 - kKnee);

/// What to multiply a pixel by, given its brightest channel: an extended Reinhard curve above the
/// knee. Scaling all channels alike keeps the hue.
FRAMELOOM_ANYWHERE float compression(float brightest) {
  if (brightest <= kKnee) return 1;
  const float x = (fminf(brightest, kPeak) - kKnee) / (1 - kKnee);
  return (kKnee + (1 - kKnee) * x * (1 + x / (kWhite * kWhite)) / (1 + x)) / brightest;
}

FRAMELOOM_ANYWHERE float light_to_srgb(float light) {
  return light <= kSrgbJoint ? kSrgbSlope * light : 1.055F * powf(light, 1 / 2.4F) - 0.055F;
}

}  // namespace tone

FRAMELOOM_ANYWHERE float clamp_unit(float value) { return fminf(fmaxf(value, 0), 1); }

FRAMELOOM_ANYWHERE void tone_map(const ColorPipeline& color, float (&rgb)[3]) {
  const bool pq = color.hdr == HdrCurve::kPq;
  float light[3];
  for (int c = 0; c < 3; ++c)
    light[c] = pq ? tone::pq_to_light(rgb[c]) : tone::hlg_to_scene(rgb[c]);
  const float gain =
      pq ? 1
         : tone::hlg_display_gain(tone::kRedShare * light[0] + tone::kGreenShare * light[1] +
                                  tone::kBlueShare * light[2]);
  for (int c = 0; c < 3; ++c) {
    const float* row = color.gamut[c];
    rgb[c] = gain * (row[0] * light[0] + row[1] * light[1] + row[2] * light[2]);
  }
  const float scale = tone::compression(fmaxf(rgb[0], fmaxf(rgb[1], rgb[2])));
  for (float& channel : rgb) channel = tone::light_to_srgb(clamp_unit(channel * scale));
}

/// Table 4 of ITU-R BT.2020: green comes from the luminance in linear light.
FRAMELOOM_ANYWHERE void from_constant_luminance(float (&values)[3]) {
  const float cb = values[1] - 0.5F;
  const float cr = values[2] - 0.5F;
  float light[3] = {values[0], clamp_unit(values[0] + cr * (cr <= 0 ? 1.7184F : 0.9936F)),
                    clamp_unit(values[0] + cb * (cb <= 0 ? 1.9404F : 1.5816F))};
  values[0] = light[1];
  values[2] = light[2];
  for (float& value : light)
    value = value < 0.081243F ? value / 4.5F : powf((value + 0.0993F) / 1.0993F, 1 / 0.45F);
  const float green = clamp_unit(
      (light[0] - tone::kRedShare * light[1] - tone::kBlueShare * light[2]) / tone::kGreenShare);
  values[1] = green < 0.018054F ? 4.5F * green : 1.0993F * powf(green, 0.45F) - 0.0993F;
}

FRAMELOOM_ANYWHERE void to_rgb(const ColorPipeline& color, const float (&coded)[3],
                               float (&rgb)[3]) {
  for (int c = 0; c < 3; ++c) {
    const float* row = color.to_rgb[c];
    rgb[c] = clamp_unit(row[0] * coded[0] + row[1] * coded[1] + row[2] * coded[2] + row[3]);
  }
  if (color.constant_luminance) from_constant_luminance(rgb);
  if (color.hdr != HdrCurve::kNone) tone_map(color, rgb);
}

FRAMELOOM_ANYWHERE void convert_pixel(const ColorPipeline& color, const float (&coded)[3],
                                      float (&out)[3]) {
  float rgb[3];
  to_rgb(color, coded, rgb);
  for (int c = 0; c < 3; ++c) {
    const float* row = color.adjust[c];
    const float value =
        color.linear() ? rgb[c]
                       : clamp_unit(row[0] * rgb[0] + row[1] * rgb[1] + row[2] * rgb[2] + row[3]);
    out[c] = value * color.scale[c] + color.bias[c];
  }
}

}  // namespace frameloom
