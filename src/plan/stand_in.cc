#include "plan/stand_in.h"

#include <algorithm>
#include <cmath>

#include "transform/taps.h"

namespace frameloom {
namespace {

/// Sizes are rounded to whole pixels.
constexpr double kScaleSlack = 0.995;

double needed_scale(const AxisMap& axis) {
  return axis.count == 0 ? 0 : std::min(1.0, axis.count / std::abs(axis.span));
}

/// `region` pixels of the source from `offset`, stored as `content` pixels.
struct StoredAxis {
  int offset, region, content;

  double scale() const { return 1.0 * content / region; }
  bool covers(const AxisMap& axis, Interpolation interpolation) const {
    const Extent read = pixels_read(axis, interpolation);
    return read.begin >= offset && read.end <= offset + region;
  }
  AxisMap adapt(const AxisMap& axis) const {
    const auto stored = [&](int pixel) { return 1.0 * (pixel - offset) * content / region; };
    const int begin = std::clamp(static_cast<int>(stored(axis.window_begin)), 0, content - 1);
    return {(axis.origin - offset) * scale(), axis.span * scale(), axis.count, begin,
            std::clamp(static_cast<int>(std::ceil(stored(axis.window_end))), begin + 1, content)};
  }
  WarpAxis adapt(const WarpAxis& axis, const AxisMap& read) const {
    const auto factor = static_cast<float>(scale());
    const auto moved = [&](float at) { return (at - static_cast<float>(offset)) * factor; };
    return {moved(axis.origin), axis.per_x * factor, axis.per_y * factor, moved(axis.low),
            moved(axis.high),   read.window_begin,   read.window_end};
  }
};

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
         (x.covers(mapping.x, mapping.interpolation) && y.covers(mapping.y, mapping.interpolation));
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
  if (mapping.is_blank()) return mapping;
  const auto [x, y] = axes_of(*this, picture);
  mapping.x = x.adapt(mapping.x);
  mapping.y = y.adapt(mapping.y);
  if (mapping.warp)
    mapping.warp = {x.adapt(mapping.warp->x, mapping.x), y.adapt(mapping.warp->y, mapping.y)};
  return mapping;
}

}  // namespace frameloom
