// What the transform makes of kept frames.
#include <cstring>

#include "base/input_limits.h"
#include "base/require.h"
#include "exec/plane_slots.h"
#include "frameloom/first_layer.h"
#include "kernels/frame_pass.h"
#include "stem/layer_steps.h"
#include "transform/color_pipeline.h"
#include "transform/fold.h"
#include "transform/size_mismatch.h"
#include "transform/step_kinds.h"

namespace frameloom {
namespace {

FrameChoices choices_of(const KeptFrames& kept, const KeptFrame& frame) {
  return {frame.draws, frame.subject ? &*frame.subject : nullptr,
          kept.shape.size() > 1 ? kept.shape[1] : 1};
}

bool sampled_alike(const KeptFrame& a, const KeptFrame& b) {
  return a.format == b.format && a.orientation == b.orientation && a.draws == b.draws &&
         !a.subject && !b.subject;
}

}  // namespace

Transform with_steps_of_layer(const Transform& query, Transform layer) {
  require(std::ranges::all_of(layer.steps, is_fixed),
          "a first layer only crops, resizes, pads and normalizes; put random and tracked steps "
          "in the query's transform, whose annotations and manifest follow them");
  if (layer.normalize == query.normalize) layer.normalize.reset();
  return query.then(layer);
}

KeptFrames KeptFrames::uniform(std::vector<std::int64_t> shape, const PictureFormat& format,
                               Orientation orientation, Device device) {
  require((shape.size() == 1 || shape.size() == 2) && shape.front() > 0 && shape.back() > 0,
          "planes are [B, H, W] or [B, T, H, W], with at least one frame");
  require(format.size.height > 0 && format.size.width > 0 &&
              std::max(format.size.height, format.size.width) <= kMaxSide,
          "a picture has from 1 to 16384 pixels a side");
  require(format.bit_depth >= 8 && format.bit_depth <= 16, "bit_depth must be from 8 to 16");
  const std::int64_t each = shape.size() == 2 ? shape[1] : 1, samples = shape[0];
  PlaneSlots slots = PlaneSlots::kept(std::vector(samples, format), each, device);
  KeptFrames kept{
      std::move(shape), {},           std::vector<std::string>(samples, "the given planes"), {},
      device,           slots.bytes()};
  for (std::int64_t slot = 0; slot < samples * each; ++slot) {
    slots.claim(slot, format, orientation, kept.sources[0]);
    kept.frames.push_back(slots.frame(slot));
  }
  return kept;
}

KeptFrames::View KeptFrames::view(std::size_t frame) const {
  const KeptFrame& own = frames.at(frame);
  const Size shown = own.orientation.apply(own.format.size);
  const Placement placed = place(transform, shown, choices_of(*this, own), source_of(frame));
  const PlaneMap back = PlaneMap::orient(own.orientation, shown).then(placed.to_output).inverse();
  return {placed.size, {back.xx, back.xy, back.x0, back.yx, back.yy, back.y0}};
}

FrameTable::FrameTable(const KeptFrames& kept, const Transform& more)
    : shape{kept.shape[0], kept.shape.size() > 1 ? kept.shape[1] : 0, {}, SourceKind::kUnscaled},
      rows(kept.frames.size() * sizeof(FramePass)) {
  const Transform transform = with_steps_of_layer(kept.transform, more);
  std::optional<FramePass> pass;
  double source_pixels = 0;
  for (std::size_t i = 0; i < kept.frames.size(); ++i) {
    const KeptFrame& frame = kept.frames[i];
    const std::string& source = kept.source_of(i);
    if (!pass || !sampled_alike(frame, kept.frames[i - 1])) {
      const Mapping mapping =
          fold(transform, frame.format.size, frame.orientation, choices_of(kept, frame), source);
      pass.emplace(
          frame.format, frame.planes, mapping,
          make_color_pipeline({frame.format}, transform, DType::kFloat32, source, mapping.adjust),
          0);
    }
    pass->planes = frame.planes;
    pass->slot = static_cast<std::int64_t>(i);
    const Size size = pass->mapping.canvas;
    if (i > 0 && size != shape.size)
      throw ShapeError(source, size_mismatch("a frame of it", size, shape.size, kept.source_of(0)));
    shape.size = size;
    shape.kind = std::max(shape.kind, pass->kind);
    source_pixels += std::abs(pass->mapping.x.span * pass->mapping.y.span);
    std::memcpy(&rows[i * sizeof(FramePass)], &*pass, sizeof(FramePass));
  }
  shape.source_scale = static_cast<int>(
      std::lround(std::log2(1 + source_pixels / static_cast<double>(kept.frames.size()))));
}

}  // namespace frameloom
