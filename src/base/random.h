#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

namespace frameloom {

/// SplitMix64. Unlike the standard distributions, it draws the same values on every platform.
class Random {
 public:
  /// Different key sequences give independent streams.
  explicit Random(std::initializer_list<std::uint64_t> keys) {
    for (const std::uint64_t key : keys) state_ = next() ^ key;
  }

  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }
  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  /// In [0, bound).
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }

 private:
  std::uint64_t state_ = 0;
};

/// 32 hexadecimal digits that no other call gives, in any process.
std::string unique_name();

}  // namespace frameloom
