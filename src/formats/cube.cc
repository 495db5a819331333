// The .cube format of 3D colour tables, as Adobe and DaVinci Resolve write it.
#include <fmt/core.h>

#include <cmath>

#include "base/names.h"
#include "base/require.h"
#include "formats/text.h"
#include "frameloom/effects.h"
#include "frameloom/error.h"
#include "io/location.h"
#include "io/read.h"

namespace frameloom {
namespace {

/// Resolve's keywords for a table that has black at 64 and white at 940, of 1023.
struct VideoRange {
  bool in = false;
  bool out = false;
};

void to_full_range(std::array<float, 3>& color) {
  for (float& value : color) value = (1023 * value - 64) / (940 - 64);
}

void read_line(std::string_view line, Lut& lut, VideoRange& range, std::vector<double>& numbers) {
  const bool has_keyword = std::isalpha(static_cast<unsigned char>(line.front())) != 0;
  const std::string keyword =
      has_keyword ? lowercase(line.substr(0, line.find_first_of(" \t"))) : "";
  if (keyword == "title") return;
  const auto values = [&](std::size_t count) {
    formats::parse_numbers(line.substr(keyword.size()), numbers);
    if (numbers.size() != count)
      throw std::invalid_argument(
          fmt::format("it has {} numbers, and needs {}", numbers.size(), count));
    require(std::ranges::all_of(numbers, [](double number) { return std::abs(number) < 1e30; }),
            "a number is too large");
    std::array<float, 3> result{};
    std::ranges::transform(numbers, result.begin(),
                           [](double number) { return static_cast<float>(number); });
    return result;
  };
  if (!has_keyword) {
    lut.colors.push_back(values(3));
  } else if (keyword == "lut_3d_size") {
    const std::int64_t side = formats::whole_number(values(1)[0], "the size");
    require(side >= 2 && side <= Lut::kMostSide, "the size must be from 2 to 144");
    lut.side = static_cast<int>(side);
  } else if (keyword == "domain_min" || keyword == "domain_max") {
    (keyword == "domain_min" ? lut.low : lut.high) = values(3);
  } else if (keyword == "lut_3d_input_range") {
    const auto ends = values(2);
    lut.low.fill(ends[0]), lut.high.fill(ends[1]);
  } else if (keyword == "lut_in_video_range" || keyword == "lut_out_video_range") {
    values(0);
    (keyword == "lut_in_video_range" ? range.in : range.out) = true;
  } else {
    throw std::invalid_argument(keyword.starts_with("lut_1d")
                                    ? "only 3D tables are supported"
                                    : fmt::format("'{:.40}' is not a supported keyword", keyword));
  }
}

}  // namespace

Lut Lut::open(const std::string& location) {
  // Only titles and comments go beyond ASCII, so their encoding does not matter.
  std::string text = read_all(*open_source(location));
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.find('\0') != text.npos)
    throw DataError(display_name(location), "it is not text in ASCII or UTF-8");
  Lut lut;
  VideoRange range;
  std::vector<double> numbers;
  for (std::size_t number = 1; std::string_view line : formats::lines_of(text)) {
    try {
      if (line = trimmed(line.substr(0, line.find('#'))); !line.empty())
        read_line(line, lut, range, numbers);
    } catch (const std::invalid_argument& error) {
      throw DataError(display_name(location), fmt::format("line {}: {}", number, error.what()));
    }
    ++number;
  }
  if (lut.side == 0) throw DataError(display_name(location), "it has no LUT_3D_SIZE");
  if (const int points = lut.side * lut.side * lut.side; std::ssize(lut.colors) != points)
    throw DataError(display_name(location), fmt::format("it has {} colours, and its size needs {}",
                                                        lut.colors.size(), points));
  if (range.in) to_full_range(lut.low), to_full_range(lut.high);
  if (range.out) std::ranges::for_each(lut.colors, to_full_range);
  if (!std::ranges::equal(lut.low, lut.high, std::less()))
    throw DataError(display_name(location), "its domain is empty");
  return lut;
}

}  // namespace frameloom
