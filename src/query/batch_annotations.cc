// Annotations follow the same placement as the pixels.
#include <fmt/core.h>

#include "base/process.h"
#include "base/require.h"
#include "query/batch_details.h"
#include "transform/place_shapes.h"

namespace frameloom {
namespace {

/// Fills the columns that all kinds share.
class Collector {
 public:
  Collector(const BatchDetails& batch, std::string collection, Annotations& rows)
      : batch_(batch), collection_(std::move(collection)), rows_(rows) {}

  /// `take` returns whether the label is in the batch.
  void each(const std::function<bool(std::size_t sample, const Label&, const Placement&)>& take) {
    const auto& labels = batch_.recipe->labels;
    if (!labels) return;
    for (std::size_t sample = 0; sample < batch_.requests.size(); ++sample) {
      const Request& request = batch_.requests[sample];
      std::optional<Placement> placement;
      std::int32_t placed = 0;
      labels->visit(collection_, batch_.items[sample], *request.index, request.frames,
                    [&](const Label& label) {
                      if (!placement || (!request.subjects.empty() && placed != label.frame))
                        placement = batch_.placement(sample, placed = label.frame);
                      if (take(sample, label, *placement)) add(sample, label);
                    });
    }
    finish();
  }

  void add(std::size_t sample, const Label& label) {
    rows_.sample.push_back(static_cast<std::int64_t>(sample));
    rows_.frame.push_back(label.frame);
    rows_.id.push_back(label.id);
    rows_.track_id.push_back(label.track_id);
    handles_.push_back(label.handle);
  }

  void finish() {
    if (!batch_.recipe->labels) return;
    rows_.columns = [labels = batch_.recipe->labels, collection = collection_, handles = handles_](
                        const auto& names) { return labels->columns(collection, handles, names); };
  }

 private:
  const BatchDetails& batch_;
  const std::string collection_;
  Annotations& rows_;
  std::vector<std::int64_t> handles_;
};

std::vector<int> order_of_points(const BatchDetails& batch, std::size_t sample,
                                 const Placement& placement, int points,
                                 std::optional<std::int64_t> handle) {
  std::vector<int> order;
  if (batch.recipe->labels && placement.to_output.determinant() < 0)
    order = batch.recipe->labels->mirror_order(batch.items[sample], points, handle);
  while (std::ssize(order) < points) order.push_back(static_cast<int>(order.size()));
  return order;
}

}  // namespace

Boxes Batch::boxes() const {
  Boxes boxes;
  Collector(*details, "boxes", boxes)
      .each([&](std::size_t, const Label& label, const Placement& placement) {
        const std::optional<PlacedBox> placed = place_box(label.box, placement);
        if (!placed || placed->visibility < details->recipe->transform.min_visibility) return false;
        for (const double side : {placed->box.x1, placed->box.y1, placed->box.x2, placed->box.y2})
          boxes.xyxy.push_back(static_cast<float>(side));
        boxes.visibility.push_back(static_cast<float>(placed->visibility));
        boxes.interpolated.push_back(label.interpolated ? 1 : 0);
        return true;
      });
  return boxes;
}

Masks Batch::masks() const {
  Masks masks{.extent = details->frame_size};
  struct Found {
    std::size_t sample;
    Label label;
    Placement placement;
    bool kept = false;
  };
  std::vector<Found> found;
  Collector collector(*details, "masks", masks);
  collector.each([&](std::size_t sample, const Label& label, const Placement& placement) {
    if (!label.rle.empty() || may_show(label.polygons, placement))
      found.push_back({sample, label, placement});
    return false;
  });
  require(found.empty() || masks.extent != Size(),
          "masks need frames of one size; give the query's transform resize=(height, width)");
  const auto pixels = static_cast<std::size_t>(masks.extent.height) * masks.extent.width;
  masks.data.resize(found.size() * pixels);
  parallel_for(found.size(), [&](std::size_t i) {
    auto& [sample, label, placement, kept] = found[i];
    const double visibility =
        place_mask(label.polygons, label.rle, details->requests[sample].index->shown_size(),
                   placement, std::span(masks.data).subspan(i * pixels, pixels));
    kept = visibility > 0 && visibility >= details->recipe->transform.min_visibility;
  });
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!found[i].kept) continue;
    if (i != masks.size())
      std::copy_n(&masks.data[i * pixels], pixels, &masks.data[masks.size() * pixels]);
    collector.add(found[i].sample, found[i].label);
  }
  masks.data.resize(masks.size() * pixels);
  collector.finish();
  return masks;
}

Keypoints Batch::keypoints() const {
  Keypoints keypoints;
  std::vector<std::vector<std::pair<Point, std::int8_t>>> rows;
  Collector(*details, "keypoints", keypoints)
      .each([&](std::size_t sample, const Label& label, const Placement& placement) {
        const auto count = static_cast<int>(label.visible.size());
        keypoints.points = std::max(keypoints.points, count);
        std::vector<std::pair<Point, std::int8_t>> points;
        for (const std::size_t from :
             order_of_points(*details, sample, placement, count, label.handle)) {
          const Point at{label.xy[2 * from], label.xy[2 * from + 1]};
          points.emplace_back(label.visible[from] == 0 ? Point() : placement.to_output(at),
                              placement.shows(at) ? label.visible[from] : 0);
        }
        if (std::ranges::all_of(points, [](const auto& point) { return point.second == 0; }))
          return false;
        rows.push_back(std::move(points));
        return true;
      });
  for (auto& points : rows) {
    points.resize(keypoints.points);
    for (const auto& [at, visible] : points) {
      keypoints.xy.insert(keypoints.xy.end(), {static_cast<float>(at.x), static_cast<float>(at.y)});
      keypoints.visible.push_back(visible);
    }
  }
  return keypoints;
}

Captions Batch::captions() const {
  Captions captions;
  Collector(*details, "captions", captions)
      .each([&](std::size_t sample, const Label& label, const Placement&) {
        const Request& request = details->requests[sample];
        const Sampling& sampling = details->recipe->sampling;
        const auto count = std::ssize(request.frames);
        const double span = std::abs(request.index->seconds(request.frames.back()) -
                                     request.index->seconds(request.frames.front()));
        const double period = sampling.fps    ? 1 / *sampling.fps
                              : sampling.clip ? *sampling.clip / static_cast<double>(count)
                              : count > 1
                                  ? span / static_cast<double>(count - 1)
                                  : request.index->duration() / request.index->frame_count();
        captions.last_frame.push_back(label.last_frame);
        captions.start.push_back(label.frame * period);
        captions.end.push_back((label.last_frame + 1) * period);
        return true;
      });
  return captions;
}

SourcePredictions Batch::to_source(const Predictions& given) const {
  const std::size_t rows = given.sample.size();
  const auto pixels =
      static_cast<std::size_t>(details->frame_size.height) * details->frame_size.width;
  const std::size_t points = rows == 0 ? 0 : given.xy.size() / rows / 2;
  require(given.frame.size() == rows && (given.xyxy.empty() || given.xyxy.size() == 4 * rows) &&
              given.xy.size() == 2 * points * rows &&
              (given.visible.empty() || given.visible.size() == points * rows) &&
              (given.masks.empty() || given.masks.size() == pixels * rows),
          "predictions need a sample and a frame for each row, and masks the size of the batch's "
          "frames");
  SourcePredictions result;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto sample = static_cast<std::size_t>(given.sample[row]);
    const auto frame = static_cast<std::size_t>(given.frame[row]);
    if (sample >= details->requests.size() || frame >= details->requests[sample].frames.size())
      throw std::out_of_range(fmt::format("the batch has no frame {} of sample {}",
                                          given.frame[row], given.sample[row]));
    const Request& request = details->requests[sample];
    const Placement placement = details->placement(sample, frame);
    const PlaneMap back = placement.to_output.inverse();
    const Size size = request.index->shown_size();
    result.media.push_back(media[sample]);
    result.frame.push_back(request.frames[frame].value);
    if (!given.xyxy.empty()) {
      const double* sides = &given.xyxy[4 * row];
      const Box box = back(Box{sides[0], sides[1], sides[2], sides[3]});
      for (int side = 0; const double at : {box.x1, box.y1, box.x2, box.y2})
        result.xyxy.push_back(
            std::clamp<double>(at, 0, side++ % 2 == 0 ? size.width : size.height));
    }
    for (const int from :
         order_of_points(*details, sample, placement, static_cast<int>(points), std::nullopt)) {
      const std::size_t at = row * points + from;
      const std::int8_t visible =
          result.visible.emplace_back(given.visible.empty() ? 2 : given.visible[at]);
      const Point point =
          visible == 0 ? Point() : back(Point{given.xy[2 * at], given.xy[2 * at + 1]});
      result.xy.insert(result.xy.end(), {point.x, point.y});
    }
    if (!given.masks.empty())
      result.rle.push_back(
          mask_in_source(std::span(given.masks).subspan(row * pixels, pixels), placement, size));
  }
  return result;
}

}  // namespace frameloom
