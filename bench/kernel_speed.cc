// Microseconds for the CPU sampling pass on one 4:2:0 frame that is in cache.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <iostream>

#include "base/random.h"
#include "base/units.h"
#include "kernels/sampler.h"
#include "transform/color_pipeline.h"
#include "transform/fold.h"

namespace frameloom {
namespace {

struct Case {
  const char* name;
  Size source;
  Transform transform;
  DType dtype = DType::kFloat16;
  ChannelOrder layout = ChannelOrder::kFirst;
  Transfer transfer = Transfer::kBt709;
};

double microseconds(const Case& job) {
  Surface surface{.format = {.size = job.source, .color = {.transfer = job.transfer}}};
  Bytes pixels(surface.format.bytes());
  Random random({1});
  std::ranges::generate(pixels, [&] { return random.next(); });
  const std::uint8_t* next = pixels.data();
  for (int plane = 0; plane < 3; ++plane) {
    const Size size = surface.format.plane_size(plane);
    surface.planes[plane] = {next, size.width};
    next += std::ptrdiff_t{size.width} * size.height;
  }
  const Mapping mapping = fold(job.transform, job.source, {}, {}, job.name);
  const std::array targets{
      Sampler::Target{mapping, make_color_pipeline(surface, job.transform, job.dtype, job.name)}};
  Bytes frame(size_of(job.dtype) * 3 * mapping.canvas.height * mapping.canvas.width);
  const auto sampler = make_cpu_sampler();
  std::vector<double> times(101);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    sampler->sample(surface, targets, {frame.data(), job.dtype, job.layout});
    time =
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace
}  // namespace frameloom

int main() try {
  using namespace frameloom;
  const Transform small{.steps = {Resize{{224, 224}}}};
  const Transform cubic{.steps = small.steps, .interpolation = Interpolation::kBicubic};
  fmt::print("{}\n", cpu_kernel_name());
  for (const Case& job : std::initializer_list<Case>{
           {"320x568 to 224x224, float16", {320, 568}, small},
           {"1080p to 224x224, float16", {1080, 1920}, small},
           {"1080p to 224x224, bicubic", {1080, 1920}, cubic},
           {"2160p to 224x224, float16", {2160, 3840}, small},
           {"1080p, uint8", {1080, 1920}, {}, DType::kUint8},
           {"1080p, uint8, channels last", {1080, 1920}, {}, DType::kUint8, ChannelOrder::kLast},
           {"1080p, uint8, tone-mapped",
            {1080, 1920},
            {},
            DType::kUint8,
            ChannelOrder::kFirst,
            Transfer::kHlg}}) {
    fmt::print("{:32}{:8.0f} us\n", job.name, microseconds(job));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
