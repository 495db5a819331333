#include "base/names.h"

#include <numeric>

namespace frameloom {
namespace {

constexpr std::size_t kMostSuggested = 3;
constexpr std::size_t kMostListed = 24;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view wrong, const std::vector<std::string>& known) {
  const auto last_part = [](std::string_view name) {
    return lowercase(name.substr(name.rfind('.') + 1));
  };
  const std::string wanted = last_part(wrong);
  std::vector<std::pair<std::size_t, std::string>> near;
  for (const std::string& name : known) {
    if (edit_distance(wanted, last_part(name)) <= std::max<std::size_t>(2, wanted.size() / 3))
      near.emplace_back(edit_distance(lowercase(wrong), lowercase(name)), name);
  }
  std::ranges::sort(near);
  std::string text;
  for (std::size_t i = 0; i < std::min(near.size(), kMostSuggested); ++i)
    text += (i == 0 ? "; did you mean '" : " or '") + near[i].second + "'";
  if (!near.empty()) return text + "?";
  for (std::size_t i = 0; i < std::min(known.size(), kMostListed); ++i)
    text += (i == 0 ? "; there are " : ", ") + known[i];
  return known.size() > kMostListed ? text + " and more" : text;
}

}  // namespace frameloom
