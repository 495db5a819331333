// One harness checks every fast kernel against the reference, on random formats and transforms.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "base/random.h"
#include "base/units.h"
#include "frameloom/error.h"
#include "kernels/reference.h"
#include "kernels/sampler.h"
#include "transform/color_pipeline.h"
#include "transform/fold.h"

namespace frameloom {
namespace {

constexpr int kCases = 500;
constexpr std::size_t kGuardBytes = 256;
constexpr std::uint8_t kGuard = 0xa5;

class RandomCase {
 public:
  explicit RandomCase(int seed) : random_({static_cast<std::uint64_t>(seed)}) {
    if (seed % 10 == 1) {
      draw_plain_conversion();
      return;
    }
    draw_surface(seed % 25 == 0);
    Transform transform = draw_transform();
    const Orientation orientation{chance(0.3), chance(0.3), chance(0.3)};
    add_crop(orientation.apply(surface.format.size), transform);
    const auto dtype = static_cast<DType>(random_.below(4));
    if (dtype != DType::kUint8 && chance(0.5)) transform.normalize = Normalize::named("imagenet");
    const Box subject{between(-40, 60) + 0.3, -10, 70.0 + between(0, 200), 1.0 * between(1, 90)};
    const Mapping mapping =
        fold(transform, surface.format.size, orientation, {random_.next(), &subject}, "test");
    pass = std::make_shared<SamplingPass>(
        mapping, surface.format,
        make_color_pipeline(surface, transform, dtype, "test", mapping.adjust), dtype,
        chance(0.5) ? ChannelOrder::kFirst : ChannelOrder::kLast);
  }

  void sample(Sampler& sampler, void* frame) const {
    sampler.sample(surface, std::array{Sampler::Target{pass->mapping, pass->color}},
                   {frame, pass->dtype, pass->layout});
  }

  Surface surface;
  std::shared_ptr<const SamplingPass> pass;

 private:
  bool chance(double probability) { return random_.uniform() < probability; }
  int between(int low, int high) { return low + static_cast<int>(random_.below(high - low + 1)); }

  void draw_surface(bool very_wide) {
    PictureFormat& format = surface.format;
    format.size = {between(1, 70), very_wide ? between(2500, 5000) : between(1, 200)};
    format.bit_depth = std::array{8, 8, 10, 16}[random_.below(4)];
    format.chroma_shift_x = std::array{0, 1, 1, 2}[random_.below(4)];
    format.chroma_shift_y = between(0, 1);
    format.grey = chance(0.1);
    format.smooth_chroma = chance(0.3);
    format.color = {std::array{Matrix::kBt601, Matrix::kBt709, Matrix::kBt2020}[random_.below(3)],
                    chance(0.5) ? Range::kFull : Range::kLimited,
                    std::array{Transfer::kBt709, Transfer::kBt709, Transfer::kPq,
                               Transfer::kHlg}[random_.below(4)]};
    if (format.color.transfer == Transfer::kBt709 && chance(0.2))
      format.color.matrix = Matrix::kBt2020Constant;
    chance(0.15) ? draw_interleaved() : fill_planes();
  }

  void fill_planes() {
    const PictureFormat& format = surface.format;
    for (int i = 0; i < format.plane_count(); ++i) {
      const Size size = format.plane_size(i);
      const int stride = (size.width + between(0, 1) * 5) * format.sample_bytes();
      // No bytes follow the last row, so that a sanitizer sees any read past it.
      Bytes& plane = planes_[i] =
          Bytes(stride * (size.height - 1) + size.width * format.sample_bytes());
      for (std::size_t at = 0; at < plane.size(); at += format.sample_bytes()) {
        const std::uint16_t value = random_.below(1 << format.bit_depth);
        std::memcpy(&plane[at], &value, format.sample_bytes());
      }
      surface.planes[i] = {plane.data(), stride};
    }
  }

  /// Full-size bytes from 8-bit 4:2:0, which chance alone would seldom draw.
  void draw_plain_conversion() {
    surface.format = {
        .size = {between(1, 30), chance(0.5) ? 8 * between(1, 40) : 2 * between(4, 60)},
        .color = {chance(0.5) ? Matrix::kBt601 : Matrix::kBt2020,
                  chance(0.5) ? Range::kFull : Range::kLimited}};
    fill_planes();
    Transform transform{.steps = {Flip{0, 0.5}, Pad{between(0, 1) * 3, between(0, 1), 0, 0}}};
    add_crop(surface.format.size, transform);
    pass = std::make_shared<SamplingPass>(
        fold(transform, surface.format.size, {}, {random_.next()}, "test"), surface.format,
        make_color_pipeline(surface, transform, DType::kUint8, "test"), DType::kUint8,
        chance(0.5) ? ChannelOrder::kFirst : ChannelOrder::kLast);
  }

  void draw_interleaved() {
    surface.format = {surface.format.size, 8, 0, 0, false, {Matrix::kRgb, Range::kFull}};
    const int step = between(3, 4);
    const std::ptrdiff_t stride = step * surface.format.size.width;
    Bytes& pixels = planes_[0] = Bytes(stride * surface.format.size.height);
    for (std::uint8_t& value : pixels) value = random_.next();
    for (int i = 0; i < 3; ++i) surface.planes[i] = {&pixels[(i + 1) % 3], stride, step};
  }

  Transform draw_transform() {
    Transform transform{
        .steps = {Flip{0.2, 0.2}},
        .interpolation = chance(0.5) ? Interpolation::kBicubic : Interpolation::kBilinear};
    if (chance(0.1)) transform.steps.emplace_back(TrackCrop());
    if (chance(0.2)) transform.steps.emplace_back(Rotate90{{1, 2, 3}});
    if (chance(0.25))
      transform.steps.emplace_back(Affine{{-40, 40}, {-0.2, 0.2}, {0, 0}, {0.7, 1.5}, {-10, 10}});
    if (chance(0.2))
      transform.steps.emplace_back(Pad{between(0, 9), between(0, 9), between(0, 9), 1});
    if (chance(0.6)) transform.steps.emplace_back(Resize{{between(1, 60), between(1, 150)}});
    if (chance(0.2))
      transform.steps.emplace_back(ColorJitter{{0.6, 1.4}, {0.6, 1.2}, {0, 1.3}, {-0.2, 0.2}});
    transform.fill = {114, 0, 255};
    return transform;
  }

  void add_crop(Size shown, Transform& transform) {
    if (chance(0.5)) return;
    const double x = between(0, shown.width - 1) + (chance(0.3) ? 0.4 : 0);
    const double y = between(0, shown.height - 1);
    const double right = between(static_cast<int>(x) + 1, shown.width);
    transform.steps.insert(transform.steps.begin(),
                           Crop{{x, y, right, static_cast<double>(shown.height)}});
  }

  Random random_;
  std::array<Bytes, 3> planes_;
};

float element(const std::uint8_t* at, DType dtype) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, at, size_of(dtype));
  if (dtype == DType::kUint8) return static_cast<float>(bits);
  if (dtype == DType::kFloat32) return std::bit_cast<float>(bits);
  if (dtype == DType::kBfloat16) return std::bit_cast<float>(bits << 16);
  return std::bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 0x1p112F;
}

/// A fifth of a level, or for tone mapping by tables a half, beyond the rounding to the dtype.
float tolerance(const SamplingPass& pass, float expected) {
  const float levels = pass.color.hdr == HdrCurve::kNone ? 0.2F : 0.5F;
  const float arithmetic = levels * pass.color.scale[1] / 255;
  if (pass.dtype == DType::kUint8) return arithmetic + 0.5F;
  return arithmetic + std::abs(expected) / (pass.dtype == DType::kBfloat16 ? 256.F : 1024.F);
}

/// `run` writes the frame between the guards of the given bytes.
void check_cases(const std::function<void(const RandomCase&, Bytes&)>& run) {
  for (int seed = 0; seed < kCases; ++seed) {
    SCOPED_TRACE(seed);
    const RandomCase test(seed);
    const DType dtype = test.pass->dtype;
    const std::vector<float> expected = sample_reference(*test.pass, test.surface);
    Bytes written(expected.size() * size_of(dtype) + 2 * kGuardBytes, kGuard);
    run(test, written);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      ASSERT_NEAR(element(&written[kGuardBytes + i * size_of(dtype)], dtype), expected[i],
                  tolerance(*test.pass, expected[i]))
          << i;
    }
    ASSERT_EQ(std::count(written.begin(), written.begin() + kGuardBytes, kGuard), kGuardBytes);
    ASSERT_EQ(std::count(written.end() - kGuardBytes, written.end(), kGuard), kGuardBytes);
  }
}

TEST(Kernels, HighwayMatchesTheReferenceOnEveryTarget) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    ASSERT_EQ(cpu_kernel_name(), std::string("Highway ") + hwy::TargetName(target));
    SCOPED_TRACE(cpu_kernel_name());
    const auto sampler = make_cpu_sampler();
    check_cases([&](const RandomCase& test, Bytes& written) {
      test.sample(*sampler, &written[kGuardBytes]);
    });
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Kernels, CudaMatchesTheReference) {
  try {
    gpu::device_count();
  } catch (const DeviceError& error) {
    GTEST_SKIP() << error.what();
  }
  const gpu::Scope scope(0);
  const auto sampler = make_gpu_sampler(0);
  check_cases([&](const RandomCase& test, Bytes& written) {
    const auto buffer = gpu::allocate(0, written.size());
    gpu::copy(buffer->data(), written.data(), written.size(), sampler->stream());
    test.sample(*sampler, static_cast<std::uint8_t*>(buffer->data()) + kGuardBytes);
    gpu::copy(written.data(), buffer->data(), written.size(), sampler->stream());
  });
}

}  // namespace
}  // namespace frameloom
