#include "frameloom/convolution.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/input_limits.h"
#include "base/names.h"
#include "base/require.h"

namespace frameloom {
namespace {

const Names<PaddingMode> kPaddingModes{{"zeros", PaddingMode::kZeros},
                                       {"reflect", PaddingMode::kReflect},
                                       {"replicate", PaddingMode::kReplicate},
                                       {"circular", PaddingMode::kCircular}};
constexpr int kMostChannels = 1 << 16;
constexpr std::int64_t kMostWeights = 1 << 28;

}  // namespace

PaddingMode parse_padding_mode(std::string_view name) {
  return value_named(kPaddingModes, "padding_mode", name);
}

bool Convolution::takes_patches() const {
  return groups == 1 && std::ranges::all_of(std::array{time, down, across}, [](const Axis& axis) {
           return axis == Axis{axis.kernel, axis.kernel};
         });
}

std::string Convolution::text() const {
  std::string all;
  const auto add = [&](std::string_view name, int Axis::*field, const Axis& usual) {
    if (!name.empty() && time.*field == usual.*field && down.*field == usual.*field &&
        across.*field == usual.*field)
      return;
    all += fmt::format("{}{}{}x{}", name, temporal ? fmt::format("{}x", time.*field) : "",
                       down.*field, across.*field);
  };
  add("", &Axis::kernel, {});
  add(" stride ", &Axis::stride, {});
  add(" dilation ", &Axis::dilation, {});
  add(" padding ", &Axis::before, {});
  if (time.after != time.before || down.after != down.before || across.after != across.before)
    add(" and ", &Axis::after, {.after = -1});
  if (padding != PaddingMode::kZeros) all += fmt::format(" {}", name_of(kPaddingModes, padding));
  return fmt::format("{} to {}{}", all, channels, groups > 1 ? " in 3 groups" : "");
}

void Convolution::validate() const {
  for (const Axis& axis : {time, down, across}) {
    require(std::min({axis.kernel, axis.stride, axis.dilation}) >= 1 &&
                std::min(axis.before, axis.after) >= 0,
            "a kernel's size, stride and dilation are at least 1, and its padding at least 0");
    require(
        std::max({axis.kernel, axis.stride, axis.dilation, axis.before, axis.after}) <= kMaxSide &&
            axis.extent() <= kMaxSide,
        "a kernel's extent, stride and padding are at most 16384");
  }
  require(temporal || time == Axis(), "only a temporal convolution has an axis of time");
  require(channels >= 1 && channels <= kMostChannels, "a first layer has from 1 to 65536 channels");
  require(groups == 1 || (groups == 3 && channels % 3 == 0),
          "a first layer has 1 group, or 3 of equal size");
  require(taps() <= kMostWeights / channels, "a first layer has at most 2^28 weights");
}

Weights Weights::contiguous(const Convolution& convolution, const void* kernel, const void* bias,
                            DType dtype) {
  const std::int64_t row = convolution.across.kernel, frame = row * convolution.down.kernel;
  return {
      kernel, {convolution.taps(), frame * convolution.time.kernel, frame, row, 1}, bias, dtype};
}

}  // namespace frameloom
