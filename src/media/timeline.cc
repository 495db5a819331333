#include "media/timeline.h"

#include <algorithm>
#include <functional>

#include "base/varint.h"
#include "media/frame_at.h"

namespace frameloom {

std::string Timeline::encode(const VideoIndex& index) {
  const std::int32_t count = index.frame_count();
  const auto ticks = [&](std::int32_t frame) {
    return frame == count ? index.end : index.packet(index.pos({frame})).time;
  };
  VarintWriter writer;
  writer.number(index.time_base.num);
  writer.number(index.time_base.den);
  for (std::int32_t first = 0, end = 0; first < count; first = end) {
    const std::int64_t step = ticks(first + 1) - ticks(first);
    while (end < count && ticks(end + 1) - ticks(end) == step) ++end;
    writer.number(end - first);
    writer.number(step);
  }
  return std::move(writer.bytes);
}

Timeline::Timeline(std::string_view encoded) : runs_{{0, {}, 0}} {
  VarintReader reader(encoded);
  time_base_ = {reader.number(), reader.number()};
  while (!reader.done()) {
    const auto count = static_cast<std::int32_t>(reader.number());
    Run& run = runs_.back();
    run.step = reader.number();
    runs_.push_back({run.first + count, run.start + count * run.step, 0});
  }
}

double Timeline::seconds(std::int32_t frame) const {
  const Run& run = *(std::ranges::upper_bound(runs_, frame, {}, &Run::first) - 1);
  return time_base_.seconds(run.start + (frame - run.first) * run.step);
}

std::int32_t Timeline::frame_at(double time) const {
  if (!(time < duration())) return frame_count();
  return frame_shown(frame_count(), std::bind_front(&Timeline::seconds, this), time);
}

std::int32_t Timeline::nearest(double time) const {
  return frame_nearest(frame_count(), std::bind_front(&Timeline::seconds, this), time);
}

FrameRun Timeline::frames_during(double start, double end) const {
  const std::int32_t first = frame_at(start);
  return {first, std::clamp(frame_at(end - 2 * kTimeSlack), first, frame_count() - 1)};
}

}  // namespace frameloom
