#include "project/layouts/boxes.h"

#include <fmt/core.h>

#include "base/hash.h"

namespace frameloom::layouts {

using namespace catalog;
using layout::LabelledBox;

std::map<std::int32_t, std::vector<LabelledBox>> read_boxes(const Dataset& dataset,
                                                            std::span<const std::int32_t> media) {
  const Rows rows =
      StoredTable(dataset, "boxes")
          .read_all({"media_id", "frame", "track_id", "x1", "y1", "x2", "y2"}, MediaSet::of(media));
  const auto ids = rows.view<std::int32_t>("media_id");
  const auto frames = rows.view<std::int32_t>("frame");
  const Array &tracks = rows["track_id"], &x1 = rows["x1"], &y1 = rows["y1"];
  const Array &x2 = rows["x2"], &y2 = rows["y2"];
  std::map<std::int32_t, std::vector<LabelledBox>> boxes;
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    if (x1->IsNull(row)) continue;
    boxes[ids[row]].push_back(
        {{frames[row]},
         tracks->IsValid(row) ? std::optional(values<std::int64_t>(tracks)[row]) : std::nullopt,
         {values<double>(x1)[row], values<double>(y1)[row], values<double>(x2)[row],
          values<double>(y2)[row]}});
  }
  for (auto& [id, own] : boxes) std::ranges::stable_sort(own, {}, &LabelledBox::frame);
  return boxes;
}

std::string hash_of(std::span<const LabelledBox> boxes) {
  std::string text;
  for (const auto& [frame, track, box] : boxes) {
    fmt::format_to(std::back_inserter(text), "{} {} {} {} {} {} {}\n", frame.value,
                   track.has_value(), track.value_or(0), box.x1, box.y1, box.x2, box.y2);
  }
  return boxes.empty() ? "" : hash_text(text);
}

}  // namespace frameloom::layouts
