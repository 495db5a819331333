// The text forms of sampling and loader options.
#include <charconv>
#include <cmath>

#include "base/names.h"
#include "frameloom/loader.h"
#include "frameloom/sampling.h"

namespace frameloom {
namespace {

const Names<Short> kShorts{
    {"error", Short::kError}, {"skip", Short::kSkip}, {"pad", Short::kPad}, {"loop", Short::kLoop}};

}  // namespace

double parse_duration(std::string_view text) {
  std::string compact = lowercase(text);
  compact.erase(0, compact.find_first_not_of(' '));
  double number = 0;
  const auto [rest, error] =
      std::from_chars(compact.data(), compact.data() + compact.size(), number);
  std::string unit(compact, rest - compact.data());
  std::erase(unit, ' ');
  if (error == std::errc() && std::isfinite(number)) {
    if (unit.empty() || unit == "s") return number;
    if (unit == "ms") return number / 1000;
    if (unit == "min") return number * 60;
    if (unit == "h") return number * 3600;
  }
  throw std::invalid_argument("'" + std::string(text) +
                              "' is not a duration such as '4s', '250ms', '2min' or '1h'");
}

Start parse_start(std::string_view text) {
  const std::string name = lowercase(text);
  if (name == "random") return RandomStart();
  if (name == "center") return CenterStart();
  if (name == "grid") return GridStart();
  if (name.find_first_of("0123456789") != name.npos) return parse_duration(text);
  throw std::invalid_argument("start must be 'random', 'center', 'grid' or a time, not '" +
                              std::string(text) + "'");
}

Short parse_short(std::string_view name) { return value_named(kShorts, "short", name); }
std::string_view to_string(Short rule) { return name_of(kShorts, rule); }

BatchFormat parse_batch_format(std::string_view name) {
  return value_named<BatchFormat>({{"rgb", BatchFormat::kRgb}, {"yuv", BatchFormat::kYuv}},
                                  "format", name);
}

OnError parse_on_error(std::string_view name) {
  return value_named<OnError>({{"raise", OnError::kRaise}, {"skip", OnError::kSkip}}, "on_error",
                              name);
}

}  // namespace frameloom
