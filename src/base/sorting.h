#pragma once

#include <algorithm>
#include <vector>

namespace frameloom {

/// A stable sort for values that are mostly in order already, which then takes about one pass.
template <class T, class Key>
void sort_stretches(std::vector<T>& values, const Key& key) {
  const auto less = [&](const T& a, const T& b) { return key(a) < key(b); };
  std::vector<typename std::vector<T>::iterator> ends{values.begin()};
  constexpr std::size_t kShortestMean = 16;
  while (ends.back() != values.end()) {
    ends.push_back(std::is_sorted_until(ends.back(), values.end(), less));
    if (ends.size() > 2 + values.size() / kShortestMean)
      return std::stable_sort(values.begin(), values.end(), less);
  }
  for (std::size_t width = 1; width + 1 < ends.size(); width *= 2) {
    for (std::size_t i = width; i + 1 < ends.size(); i += 2 * width) {
      const auto middle = ends[i];
      const auto last = ends[std::min(i + width, ends.size() - 1)];
      std::inplace_merge(std::upper_bound(ends[i - width], middle, *middle, less), middle,
                         std::lower_bound(middle, last, middle[-1], less), less);
    }
  }
}

}  // namespace frameloom
