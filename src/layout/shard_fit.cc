#include "layout/shard_fit.h"

#include <cmath>

#include "exec/destination.h"
#include "exec/move_pixels.h"
#include "layout/recipe.h"
#include "transform/transform_text.h"

namespace frameloom::layout {
namespace {

/// Of values that differ by at most one level of 255.
constexpr double kRoundingPsnr = 48.1;

bool keeps_pixels(const AxisMap& axis) {
  return std::abs(axis.span) == axis.count && axis.origin == std::floor(axis.origin);
}

bool keeps_pixels(const Mapping& mapping) {
  return !mapping.warp && keeps_pixels(mapping.x) && keeps_pixels(mapping.y);
}

/// Until then a crop hides pixels from the filter, so it matters whether it comes before or after.
bool resizes(const Transform& transform) {
  return transform.find<Resize>() != nullptr || transform.find<ResizeShortSide>() != nullptr ||
         transform.find<Letterbox>() != nullptr;
}

}  // namespace

ShardFit::ShardFit(const Layout& recipe, const Transform& query, const Output& output,
                   bool to_layer)
    : stored_(recipe.transform), rest_(query), order_(recipe.order) {
  rest_.steps = steps_in_space(query);
  if (rest_.steps.size() < stored_.steps.size() || query.find<TrackCrop>() != nullptr) return;
  Transform start = rest_;
  start.steps.resize(stored_.steps.size());
  start.seed.reset();
  start.min_visibility = 0;
  // Fixed steps draw nothing, so the rest draw what they would have after them.
  rest_.steps.erase(rest_.steps.begin(), rest_.steps.begin() + std::ssize(stored_.steps));
  const Json stored = to_json_value(stored_);
  same_values_ = !to_layer && to_json_value(start) == stored && output.layout == order_ &&
                 pixel_type(query, output) == recipe.dtype;
  start.normalize.reset();
  samplable_ = to_json_value(start) == stored && recipe.dtype == DType::kUint8 &&
               query.matrix == Matrix::kUnspecified && query.range == Range::kUnspecified;
  matches_ = same_values_ || samplable_;
}

std::optional<ShardFit::Result> ShardFit::fit(const Request& request) const {
  const VideoIndex& index = *request.index;
  const Mapping first = fold(stored_, index.format.size, index.orientation, {}, index.name());
  const Mapping rest = fold(rest_, first.canvas, {}, request.choices(0), index.name());
  Result result{{rest, false, order_}};
  const bool recolours = rest.adjust != ColorAdjust();
  if (same_values_ && keeps_pixels(rest) && rest.content == rest.canvas && !recolours) {
    result.use.moves = true;
    // The kernel has a path of its own, which rounds differently, for columns that stay as they
    // are.
    const bool commutes = resizes(stored_) && std::abs(first.x.span) != first.x.count &&
                          first.content == first.canvas;
    result.psnr = keeps_in_place(rest, first.canvas) || commutes ? INFINITY : kRoundingPsnr;
    return result;
  }
  // Padding is never recoloured, and the stored values do not tell it from the picture.
  if (!samplable_ || (recolours && first.content != first.canvas)) return std::nullopt;
  result.psnr = keeps_pixels(rest) && !recolours ? kRoundingPsnr : 0;
  const auto enlarges = [](const AxisMap& axis) { return axis.count > std::abs(axis.span) + 1; };
  result.resolves =
      !(enlarges(rest.x) || enlarges(rest.y)) ||
      (std::abs(first.x.span) <= first.x.count && std::abs(first.y.span) <= first.y.count);
  return result;
}

}  // namespace frameloom::layout
