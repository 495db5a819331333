#include "transform/mask_runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/input_limits.h"
#include "base/require.h"
#include "frameloom/mask.h"

namespace frameloom {
namespace {

/// Each character holds five bits of a signed number, lowest first, and a flag that more follow.
constexpr int kDigitBits = 5;
constexpr int kMore = 1 << kDigitBits;
constexpr int kSign = kMore / 2;
/// From the fourth on, a run is written as its difference from the one two before.
constexpr std::size_t kPlainRuns = 3;
/// COCO traces outlines on a grid this much finer than the pixels.
constexpr int kFineness = 5;

std::int64_t pixel_count(Size size) { return std::int64_t{size.height} * size.width; }

/// The places, counted down the columns, at which an outline crosses the middle of a column.
std::vector<std::int64_t> crossings(std::span<const double> xy, Size size) {
  struct Point {
    int x, y;
  };
  // COCO rounds negative corners towards zero, and masks must equal its own.
  // NOLINTNEXTLINE(bugprone-incorrect-roundings)
  const auto rounded = [](double value) { return static_cast<int>(value + 0.5); };
  const auto corner = [&](std::size_t i) {
    return Point{rounded(kFineness * xy[i % xy.size()]),
                 rounded(kFineness * xy[i % xy.size() + 1])};
  };
  std::vector<std::int64_t> found;
  Point before{};
  bool started = false;
  const auto visit = [&](Point now) {
    const int left = now.x < before.x ? now.x : now.x - 1;
    if (started && now.x != before.x && left % kFineness == kFineness / 2 &&
        left / kFineness < size.width) {
      const double row = (std::min(now.y, before.y) + 0.5) / kFineness - 0.5;
      found.push_back(std::int64_t{left / kFineness} * size.height +
                      static_cast<int>(std::ceil(std::clamp<double>(row, 0, size.height))));
    }
    before = now;
    started = true;
  };
  for (std::size_t i = 0; i < xy.size(); i += 2) {
    Point from = corner(i);
    Point to = corner(i + 2);
    const bool steep = std::abs(to.y - from.y) > std::abs(to.x - from.x);
    if (steep) std::swap(from.x, from.y), std::swap(to.x, to.y);
    // An edge has the same points in either direction.
    const bool backwards = from.x > to.x;
    if (backwards) std::swap(from, to);
    const int length = to.x - from.x;
    const double slope = length == 0 ? 0 : static_cast<double>(to.y - from.y) / length;
    for (int step = 0; step <= length; ++step) {
      const int along = backwards ? length - step : step;
      const int across = length == 0 ? from.y : rounded(from.y + slope * along);
      visit(steep ? Point{across, from.x + along} : Point{from.x + along, across});
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

std::string encode_runs(const MaskRuns& runs) {
  std::string text;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    std::int64_t rest = runs[i] - (i < kPlainRuns ? 0 : runs[i - 2]);
    for (bool more = true; more;) {
      const auto digit = static_cast<int>(rest & (kMore - 1));
      rest >>= kDigitBits;
      more = rest != ((digit & kSign) != 0 ? -1 : 0);
      text.push_back(static_cast<char>('0' + digit + (more ? kMore : 0)));
    }
  }
  return text;
}

MaskRuns decode_runs(std::string_view text, Size size) {
  MaskRuns runs;
  std::int64_t covered = 0;
  std::int64_t value = 0;
  int bits = 0;
  for (const char character : text) {
    const int digit = character - '0';
    require(digit >= 0 && digit < 2 * kMore && bits < 40, "its run-length text is damaged");
    value |= std::int64_t{digit & (kMore - 1)} << bits;
    bits += kDigitBits;
    if ((digit & kMore) != 0) continue;
    if ((digit & kSign) != 0) value -= std::int64_t{1} << bits;
    runs.push_back(value + (runs.size() < kPlainRuns ? 0 : runs[runs.size() - 2]));
    require(runs.back() >= 0, "its run-length text is damaged");
    if ((covered += runs.back()) > pixel_count(size)) break;
    value = bits = 0;
  }
  if (bits != 0 || covered != pixel_count(size)) {
    throw std::invalid_argument(
        fmt::format("its runs do not cover a picture of {}x{}", size.height, size.width));
  }
  return runs;
}

MaskRuns runs_of(std::span<const std::uint8_t> pixels, Size size) {
  MaskRuns runs{0};
  for (int x = 0; x < size.width; ++x) {
    for (std::int64_t at = x; at < pixel_count(size); at += size.width) {
      if ((pixels[at] != 0) == (runs.size() % 2 == 1)) runs.push_back(0);
      ++runs.back();
    }
  }
  return runs;
}

std::vector<std::uint8_t> mask_pixels(const std::vector<std::vector<double>>& polygons,
                                      std::string_view rle, Size size) {
  require(std::min(size.height, size.width) > 0 && std::max(size.height, size.width) <= kMaxSide,
          "a mask's sides must be between 1 and 16384");
  std::vector<std::uint8_t> pixels(pixel_count(size));
  const auto fill_between = [&](const std::vector<std::int64_t>& edges) {
    for (std::size_t i = 0; i < edges.size(); i += 2) {
      for (auto at = edges[i], end = i + 1 < edges.size() ? edges[i + 1] : pixel_count(size);
           at < end; ++at)
        pixels[at % size.height * size.width + at / size.height] = 1;
    }
  };
  for (const std::vector<double>& xy : polygons) {
    require(xy.size() % 2 == 0 &&
                std::ranges::all_of(xy, [](double at) { return std::abs(at) <= kMaxCoordinate; }),
            "a polygon is a list of x and y in turn, each within a million");
    fill_between(crossings(xy, size));
  }
  if (!rle.empty()) {
    MaskRuns edges = decode_runs(rle, size);
    for (std::size_t i = 1; i < edges.size(); ++i) edges[i] += edges[i - 1];
    fill_between(edges);
  }
  return pixels;
}

}  // namespace frameloom
