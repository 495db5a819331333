// A project with known tracks, and the query that the demo runs on it.
#include <fmt/core.h>

#include "base/require.h"
#include "catalog/rows.h"
#include "cli/project/commands.h"
#include "cli/street_scene.h"
#include "picture/encode.h"

namespace frameloom::cli {
namespace {

using namespace catalog;

constexpr int kClips = 4;
constexpr int kFps = 30;
constexpr int kFrames = 6 * kFps;
/// Only these frames are labelled, and the boxes between them are interpolated.
constexpr int kLabelledEvery = 5;
constexpr const char* kDataset = "street_scene";
constexpr const char* kText = "bus at an intersection";

Table known_boxes(int clip) {
  std::vector<std::int64_t> frames, tracks;
  std::vector<std::string> labels;
  std::array<std::vector<double>, 4> sides;
  for (int frame = 0; frame < kFrames; frame += kLabelledEvery) {
    for (const Vehicle& vehicle : vehicles_at(clip, double{1} * frame / kFps)) {
      const Box& box = vehicle.box;
      if (box.x1 < 0 || box.x2 > kStreetSize.width) continue;
      frames.push_back(frame), tracks.push_back(vehicle.track);
      labels.emplace_back(vehicle.is_bus ? "bus" : "car");
      for (std::size_t side = 0; const double at : {box.x1, box.y1, box.x2, box.y2})
        sides[side++].push_back(at);
    }
  }
  Rows rows(std::ssize(frames));
  rows.set("frame", array_of(frames))
      .set("track_id", array_of(tracks))
      .set("label", strings_of(labels));
  for (std::size_t side = 0; const char* name : {"x1", "y1", "x2", "y2"})
    rows.set(name, array_of(sides[side++]));
  return to_table({rows});
}

/// A picture's vector is the picture itself, at 4 by 8 pixels.
Model thumbnail_model() {
  return {.name = "thumbnails",
          .transform = {.steps = {Resize{{4, 8}}}},
          .images = [](const Batch& batch) {
            std::vector<float> values(batch.data.bytes());
            std::transform(batch.data.data<std::uint8_t>(),
                           batch.data.data<std::uint8_t>() + values.size(), values.begin(),
                           [](std::uint8_t level) { return static_cast<float>(level - 128); });
            return values;
          }};
}

}  // namespace

Query street_query(const std::filesystem::path& folder, const std::string& model_name,
                   const ModelLoader& load_model) {
  require(model_name.empty() || load_model, "--model needs the command of the Python package");
  Project project = Project::create(folder / "project", true);
  std::vector<std::string> paths(kClips);
  for (int clip = 0; clip < kClips; ++clip)
    paths[clip] = folder / fmt::format("street-{}.mp4", clip);
  if (project.latest().datasets().empty()) {
    fmt::print("Generating {} clips with known tracks, and a project of them, in {}.\n", kClips,
               folder.string());
    Transaction change = project.transaction("a generated street");
    for (int clip = 0; clip < kClips; ++clip) {
      write_video(paths[clip], kFrames, kFps,
                  [&](int frame) { return draw_street(clip, double{1} * frame / kFps); });
      change.add_media(kDataset, {paths[clip]});
      change.append(kDataset, "boxes", known_boxes(clip), {.media = paths[clip]});
    }
    change.commit();
  }
  const Model model = model_name.empty() ? thumbnail_model() : load_model(model_name, "", "cpu");
  const std::string revision = project.embed(kDataset, model).revision;
  require(model_name.empty() || model.texts, "this model takes no text");
  if (model_name.empty())
    fmt::print(
        "Without a model it searches by an example vector, that of the first picture. --model NAME "
        "searches by \"{}\".\n",
        kText);
  const std::vector<float> vector =
      model_name.empty()
          ? model.images(
                scan(paths.front()).transform(model.transform).to_tensor({}).epoch().next().value())
          : model.texts({kText});
  return project.asof(revision)
      .visual()
      .search(vector, {.model = model.name, .text = model_name.empty() ? "" : kText})
      .where(column("tracks", "label") == "bus")
      .sample({.clip = 4, .fps = 8, .on_short = Short::kSkip})
      .transform(
          {.steps = {TrackCrop{.margin = 0.1, .ratio = 1}, Resize{{224, 224}}, Flip{.x = 0.5}},
           .seed = 41902});
}

}  // namespace frameloom::cli
