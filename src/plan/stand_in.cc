#include "plan/stand_in.h"

#include <algorithm>
#include <cmath>

#include "transform/stored_axis.h"
#include "transform/taps.h"

namespace frameloom {
namespace {

/// Sizes are rounded to whole pixels.
constexpr double kScaleSlack = 0.995;

double needed_scale(const AxisMap& axis) {
  return axis.count == 0 ? 0 : std::min(1.0, axis.count / std::abs(axis.span));
}

bool holds(const StoredAxis& stored, const AxisMap& axis, Interpolation interpolation) {
  const Extent read = pixels_read(axis, interpolation);
  return read.begin >= stored.offset && read.end <= stored.offset + stored.region;
}

std::pair<StoredAxis, StoredAxis> axes_of(const Strip& strip, FrameNumber picture) {
  const Corner corner = strip.corners.empty() ? Corner() : strip.corners[picture.value];
  return {{corner.left, strip.region.width, strip.content.width},
          {corner.top, strip.region.height, strip.content.height}};
}

}  // namespace

double needed_scale(const Mapping& mapping) {
  return std::max(needed_scale(mapping.x), needed_scale(mapping.y));
}

std::optional<FrameNumber> Strip::picture_of(FrameNumber frame) const {
  const auto found = std::ranges::lower_bound(frames, frame);
  if (found == frames.end() || *found != frame) return std::nullopt;
  return FrameNumber{static_cast<std::int32_t>(found - frames.begin())};
}

bool Strip::covers(const Mapping& mapping, FrameNumber picture) const {
  const auto [x, y] = axes_of(*this, picture);
  return mapping.is_blank() ||
         (holds(x, mapping.x, mapping.interpolation) && holds(y, mapping.y, mapping.interpolation));
}

bool Strip::resolves(const Mapping& mapping) const {
  const auto [x, y] = axes_of(*this, {});
  return x.scale() >= needed_scale(mapping.x) * kScaleSlack &&
         y.scale() >= needed_scale(mapping.y) * kScaleSlack;
}

double Strip::psnr_under(const Mapping& mapping, FrameNumber picture) const {
  if (exact) return INFINITY;
  // Nearer to its own size, the filter that shrank it shows through.
  const auto [x, y] = axes_of(*this, picture);
  const bool measured =
      region == content || (x.scale() * kMeasuredScale >= needed_scale(mapping.x) * kScaleSlack &&
                            y.scale() * kMeasuredScale >= needed_scale(mapping.y) * kScaleSlack);
  return measured ? psnr[picture.value] : 0;
}

Mapping Strip::adapt(Mapping mapping, FrameNumber picture) const {
  const auto [x, y] = axes_of(*this, picture);
  return within(mapping, x, y);
}

}  // namespace frameloom
