// One case of wide.py through the public C++ interface.
//
//   read_case DEVICE WAY BATCH [HEIGHT WIDTH] < requests
//
// WAY is "read", "stream", "load" or "first", as in wide_cases.py. Prints the seconds of a pass
// after those that create NVDEC sessions, since the Python contenders are warm too.
#include <fmt/core.h>
#include <frameloom/frameloom.h>

#include <chrono>

#include "requests.h"

namespace fl = frameloom;

constexpr int kMostPasses = 16;

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 6)
    throw std::invalid_argument("usage: read_case DEVICE WAY BATCH [HEIGHT WIDTH] < requests");
  const std::string way = argv[2];
  const fl::LoaderOptions options{
      .batch = std::stoi(argv[3]),
      .output = {.device = fl::parse_device(argv[1]), .layout = fl::ChannelOrder::kLast}};
  fl::Transform transform;
  if (argc == 6) transform.steps.emplace_back(fl::Resize{{std::stoi(argv[4]), std::stoi(argv[5])}});
  std::vector<std::string> paths;
  fl::Sampling sampling;
  for (const auto& [path, frames] : fl::read_requests()) {
    paths.push_back(path);
    sampling.indices.push_back(frames);
  }

  const auto pass = [&] {
    if (way == "read")
      return fl::Video(paths[0]).read(sampling.indices[0], transform, options.output).stats;
    const fl::Query all = fl::scan(paths).transform(transform);
    fl::Epoch epoch = (way == "stream" ? all : all.sample(sampling)).to_tensor(options).epoch();
    while (epoch.next() && way != "first") {
    }
    return epoch.stats();
  };
  pass();
  std::chrono::duration<double> taken{};
  for (int passes = 0; passes < kMostPasses; ++passes) {
    const auto start = std::chrono::steady_clock::now();
    const fl::Stats stats = pass();
    taken = std::chrono::steady_clock::now() - start;
    if (stats.nvdec_frames == 0 || stats.decoders_created == 0) break;
  }
  fmt::print("{}\n", taken.count());
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
