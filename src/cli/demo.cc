#include "cli/demo.h"

#include <fmt/format.h>

#include <chrono>

#include "base/tensor_bytes.h"
#include "cli/project/commands.h"
#include "io/write.h"

namespace frameloom::cli {
namespace {

constexpr int kMostSamples = 8;

Device best_device() {
  try {
    return parse_device("cuda");
  } catch (const DeviceError& error) {
    fmt::print("Using the CPU. {}.\n", error.what());
    return {};
  }
}

Query footage_query(const std::vector<std::string>& sources) {
  std::vector<std::string> media = scan(sources).locations();
  media.resize(std::min<std::size_t>(media.size(), kMostSamples));
  return scan(media)
      .sample({.clip = 4, .fps = 8, .on_short = Short::kPad})
      .transform({.steps = {Resize{{224, 224}}}});
}

}  // namespace

int demo(const DemoArguments& arguments, const ModelLoader& load_model) {
  const std::filesystem::path folder = arguments.folder;
  std::filesystem::create_directories(folder);
  const Query query = arguments.sources.empty() ? street_query(folder, arguments.model, load_model)
                                                : footage_query(arguments.sources);
  const Device device = arguments.device.empty() ? best_device() : parse_device(arguments.device);
  const Loader loader =
      query.to_tensor({.batch = 128, .output = {.device = device, .dtype = DType::kFloat16}});

  const auto start = std::chrono::steady_clock::now();
  const std::optional<Batch> batch = loader.epoch().next();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  if (!batch) throw Error("there is no footage");
  const Stats& stats = batch->stats;
  const std::string manifest = batch->manifest();
  fmt::print(
      "\n{}\nLoaded [{}] float16 and {} boxes on {} in {:.2f} s: {} decoded {} pictures, and {} "
      "were dropped.\n",
      manifest_text(manifest), fmt::join(batch->data.shape, ", "), batch->boxes().size(),
      to_string(device), seconds.count(), stats.decoder, stats.frames_decoded,
      stats.frames_dropped);
  if (host_bytes(replay(manifest).data) != host_bytes(batch->data))
    throw Error("the manifest gave another batch");
  fmt::print("Its manifest replays bit for bit.\n\n");
  write_file(folder / "manifest.json", manifest);
  write_file(folder / "batch.png", query.preview({.samples = kMostSamples, .frames = 5}).png);
  loader.explain().save(folder / "plan.html");
  fmt::print(
      "{0}/batch.png      a picture of the batch\n{0}/plan.html      its plan\n{0}/manifest.json  "
      "its manifest\n",
      arguments.folder);
  return 0;
}

}  // namespace frameloom::cli
