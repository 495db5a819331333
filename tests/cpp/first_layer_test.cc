// The first layer as a C++ program uses it, against loops over the regular path's pixels.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstring>

#include "base/gpu.h"
#include "base/random.h"
#include "cli/street_scene.h"
#include "exec/allocate.h"
#include "frameloom/frameloom.h"
#include "picture/encode.h"

namespace frameloom {
namespace {

constexpr Size kSize{30, 44};
constexpr int kFrames = 3;
constexpr Convolution kStem{.channels = 5, .down = {3, 2, 1, 1, 1}, .across = {5, 2, 1, 2, 2}};

class FirstLayerOn : public testing::TestWithParam<const char*> {
 protected:
  FirstLayerOn() {
    setenv("FRAMELOOM_CACHE_BYTES", "0", 1);
    write_video(path, kFrames, 10, [](int frame) { return cli::draw_street(1, frame); });
    Random random({1});
    const auto draw = [&] { return static_cast<float>(random.uniform() - 0.5); };
    std::generate_n(std::back_inserter(fixed.kernel), kStem.channels * kStem.taps(), draw);
    std::generate_n(std::back_inserter(fixed.bias), kStem.channels, draw);
  }
  ~FirstLayerOn() override { unlink(path.c_str()); }

  void SetUp() override {
    try {
      device = parse_device(GetParam());
      if (device.kind == Device::kCuda) gpu::device_count();
    } catch (const DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  Batch load(LoaderOptions options, const Transform& transform = {}) const {
    options.batch = kFrames;
    return scan(path).transform(transform).to_tensor(options).epoch().next().value();
  }

  double expected(const float* frame, int channel, int row, int column) const {
    double sum = fixed.bias[channel];
    const float* weight = &fixed.kernel[channel * kStem.taps()];
    for (int colour = 0; colour < 3; ++colour) {
      for (int y = 2 * row - 1; y <= 2 * row + 1; ++y) {
        for (int x = 2 * column - 2; x <= 2 * column + 2; ++x, ++weight) {
          if (y >= 0 && x >= 0 && y < kSize.height && x < kSize.width)
            sum += *weight * frame[(colour * kSize.height + y) * kSize.width + x];
        }
      }
    }
    return sum;
  }

  void check(const Tensor& activations) const {
    ASSERT_EQ(activations.shape, (std::vector<std::int64_t>{kFrames, kStem.channels, 15, 22}));
    std::vector<float> values(activations.bytes() / sizeof(float));
    copy(values.data(), activations.data<void>(), activations.bytes());
    const Batch pixels = load({}, fixed.transform);
    for (int i = 0; i < std::ssize(values); ++i) {
      const std::ptrdiff_t frame = i / 22 / 15 / kStem.channels;
      ASSERT_NEAR(values[i],
                  expected(pixels.data.data<float>() + frame * 3 * kSize.height * kSize.width,
                           i / 22 / 15 % kStem.channels, i / 22 % 15, i % 22),
                  1e-3);
    }
  }

  void copy(void* to, const void* from, std::size_t bytes) const {
    if (device.kind == Device::kCpu) {
      std::memcpy(to, from, bytes);
      return;
    }
    const gpu::Scope scope(device.index);
    gpu::copy(to, from, bytes, nullptr);
    gpu::finish(nullptr);
  }

  const std::string path = testing::TempDir() + "first-layer-" + std::to_string(getpid()) + ".mp4";
  FixedLayer fixed{kStem, {.steps = {Resize{kSize}}, .normalize = Normalize::named("imagenet")}};
  Device device;
};

TEST_P(FirstLayerOn, KeptPlanesByEachPlan) {
  const Batch batch = load({.output = {device}, .format = BatchFormat::kYuv});
  const auto resident = [&](const std::vector<float>& values) {
    const std::size_t bytes = values.size() * sizeof(float);
    Tensor tensor = allocate({{std::ssize(values)}, DType::kFloat32, device}, {});
    copy(tensor.data<void>(), values.data(), bytes);
    return tensor;
  };
  const Tensor kernel = resident(fixed.kernel), bias = resident(fixed.bias);
  const Weights weights = Weights::contiguous(kStem, kernel.data<void>(), bias.data<void>());
  const FirstLayer layer(kStem, DType::kFloat32, ChannelOrder::kFirst);
  for (const LayerPlan plan : {LayerPlan::kSplit, LayerPlan::kFused})
    check(layer(batch.data, *batch.planes, fixed.transform, weights, plan).activations);
  const auto [activations, choice] = layer(batch.data, *batch.planes, fixed.transform, weights);
  check(activations);
  EXPECT_EQ(choice.milliseconds.size(), 2);
  EXPECT_TRUE(layer(batch.data, *batch.planes, fixed.transform, weights).choice.cached);
  EXPECT_THROW(layer(batch.data, *batch.planes, fixed.transform, weights, LayerPlan::kComposed),
               std::invalid_argument);
}

TEST_P(FirstLayerOn, TheDecodersSurfaces) {
  check(load({.output = {device}, .first_layer = std::make_shared<FixedLayer>(fixed)}).data);
}

INSTANTIATE_TEST_SUITE_P(Devices, FirstLayerOn, testing::Values("cpu", "cuda"));

}  // namespace
}  // namespace frameloom
