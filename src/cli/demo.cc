#include "cli/demo.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "base/gpu.h"
#include "cli/encode.h"
#include "cli/street_scene.h"
#include "frameloom/frameloom.h"

namespace frameloom::cli {
namespace {

constexpr int kGeneratedClips = 4;
constexpr int kMostSamples = 8;
constexpr int kSide = 224;
/// The picture shows every fourth frame of each clip.
constexpr int kShownFrames = 8;
/// The width of the black lines between frames.
constexpr int kRule = 3;

std::vector<std::string> generate_footage(const std::filesystem::path& folder) {
  constexpr int kFps = 30;
  constexpr int kSeconds = 6;
  std::vector<std::string> paths;
  for (int clip = 0; clip < kGeneratedClips; ++clip) {
    paths.push_back(folder / fmt::format("street-{}.mp4", clip));
    write_video(paths.back(), kFps * kSeconds, kFps,
                [&](int frame) { return draw_street(clip, double{1} * frame / kFps); });
  }
  return paths;
}

Device best_device() {
  try {
    return parse_device("cuda");
  } catch (const DeviceError& error) {
    fmt::print("Using the CPU. {}.\n", error.what());
    return {};
  }
}

std::vector<std::uint16_t> to_host(const Tensor& tensor) {
  std::vector<std::uint16_t> halves(tensor.bytes() / 2);
  if (tensor.device.kind == Device::kCuda) {
    const gpu::Scope scope(tensor.device.index);
    // A copy into pageable memory returns when it is done.
    gpu::copy(halves.data(), tensor.data<void>(), tensor.bytes(), nullptr);
  } else {
    std::memcpy(halves.data(), tensor.data<void>(), tensor.bytes());
  }
  return halves;
}

/// For finite values.
float from_float16(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const float magnitude = std::ldexp(static_cast<float>((bits & 1023) + (exponent > 0 ? 1024 : 0)),
                                     std::max(exponent, 1) - 25);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

/// One row for each sample of a [B, T, 3, H, W] tensor, with the normalization undone.
Image contact_sheet(const Tensor& batch, const Normalize& normalize) {
  const std::vector<std::uint16_t> halves = to_host(batch);
  const std::int64_t frames = batch.shape[1];
  Image sheet({static_cast<int>(batch.shape[0]) * kSide, kShownFrames * kSide});
  for (int y = 0; y < sheet.size.height; ++y) {
    for (int x = 0; x < sheet.size.width; ++x) {
      if (x % kSide < kRule || y % kSide < kRule) continue;
      const std::int64_t frame = y / kSide * frames + x / kSide * frames / kShownFrames;
      for (int c = 0; c < 3; ++c) {
        const float value =
            from_float16(halves[((frame * 3 + c) * kSide + y % kSide) * kSide + x % kSide]);
        sheet.at(x, y)[c] = std::clamp<long>(
            std::lround((value * normalize.std[c] + normalize.mean[c]) * 255), 0, 255);
      }
    }
  }
  return sheet;
}

}  // namespace

int demo(const DemoArguments& arguments) {
  const std::filesystem::path folder = arguments.folder;
  std::filesystem::create_directories(folder);
  if (arguments.sources.empty())
    fmt::print("Generating {} clips in {}.\n", kGeneratedClips, arguments.folder);
  std::vector<std::string> media =
      scan(arguments.sources.empty() ? generate_footage(folder) : arguments.sources).locations();
  media.resize(std::min<std::size_t>(media.size(), kMostSamples));

  const Normalize imagenet = Normalize::named("imagenet");
  const Device device = arguments.device.empty() ? best_device() : parse_device(arguments.device);
  const Loader loader = scan(media)
                            .sample({.clip = 4, .fps = 8, .on_short = Short::kPad})
                            .transform({.steps = {Resize{{kSide, kSide}}}, .normalize = imagenet})
                            .to_tensor({.batch = kMostSamples,
                                        .output = {.device = device, .dtype = DType::kFloat16}});
  fmt::print("\n{}\n", loader.explain().text());

  const auto start = std::chrono::steady_clock::now();
  const std::optional<Batch> batch = loader.epoch().next();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  if (!batch) throw Error("there is no footage");
  const Stats& stats = batch->stats;
  fmt::print(
      "Loaded [{}] float16 on {} in {:.2f} s: {} decoded {} pictures, and {} were dropped.\n",
      fmt::join(batch->data.shape, ", "), to_string(device), seconds.count(), stats.decoder,
      stats.frames_decoded, stats.frames_dropped);
  const std::string picture = folder / "batch.png";
  write_png(picture, contact_sheet(batch->data, imagenet));
  fmt::print("A picture of the batch is in {}.\n", picture);
  return 0;
}

}  // namespace frameloom::cli
