// Ties the steps of a LeRobot dataset to the frames of its cameras.
#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "base/cancel.h"
#include "formats/lerobot.h"

namespace frameloom::formats {

using namespace catalog;

namespace {

/// input_of would take a feature such as "class" for one of ours, so those pass under a mark.
Input frames_input(Rows rows, const Origin& origin) {
  const std::string mark = "feature ";
  const Array indices = rows[kStepIndex];
  ColumnNames marked = rows.names();
  std::erase_if(marked, [](const std::string& name) { return usual_name(name) == name; });
  for (const std::string& name : marked) rows.set(mark + name, rows.remove(name));
  Input input = input_of(to_table({rows}), "frames", origin, indices);
  for (Rows& part : input.parts) {
    for (const std::string& name : marked) part.set(name, part.remove(mark + name));
  }
  return input;
}

}  // namespace

void LeRobot::add_camera(const Camera& camera, const Media& media, Inputs& inputs) const {
  MediaFacts facts(media);
  std::map<std::string_view, std::int32_t> ids_by_file;
  for (const std::int32_t id : media.ids()) ids_by_file[facts.uri(id)] = id;
  std::vector<std::int32_t> sources;
  for (const std::string& file : camera.files) {
    if (!ids_by_file.contains(file)) Origin{file}.fail("it is not one video");
    sources.push_back(ids_by_file.at(file));
  }

  std::vector<FrameRun> spans(episodes_.size(), {std::numeric_limits<std::int32_t>::max(), -1});
  std::vector<std::string> tasks(episodes_.size());
  for (const StepFile& file : steps_) {
    Cancel::check_current();
    const Origin& origin = file.origin;
    Rows rows = file.rows;
    const auto numbers = rows.view<std::int64_t>(kStepEpisode);
    const Array stamps = Origin{origin.source}.required(rows, "timestamp", arrow::float64());
    std::vector<std::int32_t> ids(rows.size()), frames(rows.size());
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      const std::size_t episode = episodes_.at(numbers[row]).position;
      const double stamp = values<double>(stamps)[row];
      const double time = camera.starts[episode] + stamp;
      const Timeline& timeline = facts.timeline(ids[row] = sources[episode]);
      const std::int32_t frame = frames[row] = timeline.nearest(time);
      const auto fail = [&](const std::string& cause) {
        origin.fail(fmt::format("episode {} has a step at {:.4f} s of {}, whose nearest frame {}",
                                numbers[row], time, camera.files[episode], cause));
      };
      // Timestamps are stored as float32, which in a long episode is coarser than the tolerance.
      const double rounding = std::abs(stamp) * std::numeric_limits<float>::epsilon() + kTimeSlack;
      if (!(std::abs(timeline.seconds(frame) - time) <= tolerance_ + rounding))
        fail(fmt::format("starts at {:.4f} s; tolerance= allows more than {} s between them",
                         timeline.seconds(frame), tolerance_));
      FrameRun& span = spans[episode];
      if (frame == span.last) fail("is also that of the step before");
      if (frame < span.first) tasks[episode] = text_at(*rows["task"], row);
      span = {std::min(span.first, frame), std::max(span.last, frame)};
    }
    rows.set("media_id", array_of(std::move(ids))).set("frame", array_of(std::move(frames)));
    inputs.push_back(frames_input(std::move(rows), origin));
  }

  std::vector<std::int64_t> numbers(episodes_.size());
  std::vector<double> starts(numbers.size()), ends(numbers.size());
  Positions filled;
  for (const auto& [number, episode] : episodes_) {
    const std::size_t at = episode.position;
    if (episode.length == 0) continue;
    const Timeline& timeline = facts.timeline(sources[at]);
    numbers[at] = number;
    starts[at] = timeline.seconds(spans[at].first);
    ends[at] = timeline.seconds(spans[at].last + 1);
    filled.push_back(static_cast<std::int64_t>(at));
  }
  Rows captions(std::ssize(numbers));
  captions.set("media_id", array_of(std::move(sources)))
      .set("start", array_of(std::move(starts)))
      .set("end", array_of(std::move(ends)))
      .set("text", strings_of(tasks))
      .set(kStepEpisode, array_of(std::move(numbers)));
  inputs.push_back(
      input_of(to_table({captions.take(filled)}), "captions", {root_ + "/meta/episodes"}));
}

Inputs LeRobot::inputs(const Media& media) const {
  Inputs all;
  for (const Camera& camera : cameras_) add_camera(camera, media, all);
  return all;
}

}  // namespace frameloom::formats
