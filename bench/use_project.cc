// The steps of wide_features.py through the public C++ interface, in the working folder. Prints
// the seconds of each.
#include <fmt/core.h>
#include <frameloom/frameloom.h>

#include <chrono>
#include <iostream>

namespace fl = frameloom;

namespace {

template <class Work>
void timed(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work(fl::Project::open("project"));
  fmt::print("{}\n",
             std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

fl::Query buses(const fl::Project& project) {
  return project.latest().visual().where(fl::column("tracks", "label") == "bus");
}

fl::Query crops(const fl::Project& project) {
  return buses(project)
      .sample({.frames = 4})
      .transform({.steps = {fl::TrackCrop{}, fl::Resize{{224, 224}}}});
}

}  // namespace

int main() try {
  timed([](fl::Project project) { project.add_media("d", {"clips"}); });
  timed([](fl::Project project) { project.import_annotations("d", "boxes.csv"); });
  timed([](const fl::Project& project) { buses(project).count(); });
  timed([](const fl::Project& project) { crops(project).explain({.batch = 16}).text(); });
  timed([](const fl::Project& project) { crops(project).preview().save("preview.png"); });
  timed([](const fl::Project& project) { project.latest().export_annotations("d", "coco.json"); });
  timed([](fl::Project project) { project.materialize("d", {.fps = 2, .short_side = 64}); });
  timed([](const fl::Project& project) { project.verify(); });
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
