// One case of wide.py through the public C++ interface.
//
//   read_case DEVICE WAY BATCH [HEIGHT WIDTH] < requests
//
// WAY is "read", "stream", "load" or "first", as in wide_cases.py. Prints the seconds of the second
// of two passes, since the Python contenders are warm too.
#include <fmt/core.h>
#include <frameloom/frameloom.h>

#include <chrono>

#include "requests.h"

namespace fl = frameloom;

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
    if (way == "read") {
      fl::Video(paths[0]).read(sampling.indices[0], transform, options.output);
      return;
    }
    const fl::Query all = fl::scan(paths).transform(transform);
    fl::Epoch epoch = (way == "stream" ? all : all.sample(sampling)).to_tensor(options).epoch();
    while (epoch.next() && way != "first") {
    }
  };
  pass();
  const auto start = std::chrono::steady_clock::now();
  pass();
  fmt::print("{}\n",
             std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
