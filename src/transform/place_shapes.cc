#include "transform/place_shapes.h"

#include <cmath>

#include "frameloom/mask.h"
#include "transform/mask_runs.h"

namespace frameloom {
namespace {

bool is_empty(const Box& box) { return box.x2 < box.x1 || box.y2 < box.y1; }

Box bounds_of(Polygons polygons) {
  Box bounds{HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  for (const auto xy : polygons) {
    for (std::size_t i = 0; i < xy.size(); i += 2)
      bounds = hull(bounds, {xy[i], xy[i + 1], xy[i], xy[i + 1]});
  }
  return bounds;
}

double area_of(Polygons polygons) {
  double total = 0;
  for (const auto xy : polygons) {
    double twice = 0;
    for (std::size_t i = 0; i < xy.size(); i += 2)
      twice += xy[i] * xy[(i + 3) % xy.size()] - xy[i + 1] * xy[(i + 2) % xy.size()];
    total += std::abs(twice) / 2;
  }
  return total;
}

std::vector<std::vector<double>> moved(Polygons polygons, const PlaneMap& map) {
  std::vector<std::vector<double>> all;
  for (const auto xy : polygons) {
    std::vector<double>& own = all.emplace_back();
    for (std::size_t i = 0; i < xy.size(); i += 2) {
      const Point at = map(Point{xy[i], xy[i + 1]});
      own.insert(own.end(), {at.x, at.y});
    }
  }
  return all;
}

std::size_t pixel_under(Point at, Size size) {
  return static_cast<std::size_t>(std::min<double>(at.y, size.height - 1)) * size.width +
         static_cast<std::size_t>(std::min<double>(at.x, size.width - 1));
}

}  // namespace

std::optional<PlacedBox> place_box(const Box& box, const Placement& placement) {
  const Box seen = intersection(box, placement.source);
  if (is_empty(seen)) return std::nullopt;
  const Box whole = placement.to_output(seen);
  const Box clipped = intersection(whole, placement.output);
  if (is_empty(clipped)) return std::nullopt;
  if (area(box) == 0) return PlacedBox{clipped};
  // Rounding must not leave a sliver of a box that ends where the picture begins.
  constexpr double kLeastSide = 1e-6;
  if (std::min(clipped.x2 - clipped.x1, clipped.y2 - clipped.y1) < kLeastSide) return std::nullopt;
  const double share = area(seen) / area(box) * area(clipped) / area(whole);
  return PlacedBox{clipped, share > 1 - kLeastSide ? 1 : share};
}

bool may_show(Polygons polygons, const Placement& placement) {
  return place_box(bounds_of(polygons), placement).has_value();
}

double place_mask(Polygons polygons, std::string_view rle, Size source, const Placement& placement,
                  std::span<std::uint8_t> output) {
  const Size size = placement.size;
  // An outline is traced at the output's size, unless it is magnified so much that this is slower.
  constexpr double kFurthestTraced = 5e4;
  const Box reach = rle.empty() ? placement.to_output(bounds_of(polygons)) : box_of(size);
  const bool traced =
      rle.empty() && std::max({-reach.x1, -reach.y1, reach.x2, reach.y2}) < kFurthestTraced;
  const std::vector<std::uint8_t> pixels = mask_pixels(
      moved(polygons, traced ? placement.to_output : PlaneMap()), rle, traced ? size : source);
  const PlaneMap back = placement.to_output.inverse();
  const Box part =
      intersection(box_of(size), {reach.x1 - 1, reach.y1 - 1, reach.x2 + 1, reach.y2 + 1});
  std::int64_t seen = 0;
  for (int y = static_cast<int>(std::min<double>(part.y1, size.height)); y < part.y2; ++y) {
    for (int x = static_cast<int>(std::min<double>(part.x1, size.width)); x < part.x2; ++x) {
      const Point middle{x + 0.5, y + 0.5};
      const Point from = back(middle);
      const std::size_t at = static_cast<std::size_t>(y) * size.width + x;
      if (contains(placement.output, middle) && contains(placement.source, from))
        seen += output[at] = pixels[traced ? at : pixel_under(from, source)];
    }
  }
  if (seen == 0) return 0;
  if (traced && place_box(bounds_of(polygons), placement).value_or(PlacedBox()).visibility == 1)
    return 1;
  const double whole =
      traced ? area_of(polygons) : static_cast<double>(std::ranges::count(pixels, 1));
  return std::min(
      1.0, static_cast<double>(seen) / (whole * std::abs(placement.to_output.determinant())));
}

std::string mask_in_source(std::span<const std::uint8_t> pixels, const Placement& placement,
                           Size source) {
  std::vector<std::uint8_t> own(static_cast<std::size_t>(source.height) * source.width);
  const Box part = intersection(placement.source, box_of(source));
  for (int y = static_cast<int>(part.y1); y < part.y2; ++y) {
    for (int x = static_cast<int>(part.x1); x < part.x2; ++x) {
      const Point middle{x + 0.5, y + 0.5};
      if (placement.shows(middle))
        own[static_cast<std::size_t>(y) * source.width + x] =
            pixels[pixel_under(placement.to_output(middle), placement.size)];
    }
  }
  return encode_runs(runs_of(own, source));
}

}  // namespace frameloom
