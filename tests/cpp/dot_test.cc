#include "kernels/dot.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <numeric>

#include "base/random.h"

namespace frameloom {
namespace {

TEST(Dot, EqualsThePlainSumOnEveryTarget) {
  Random random({0});
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (int round = 0; round < 40; ++round) {
      const auto length = static_cast<int>(kDotBlock * (1 + random.below(7)));
      std::vector<float> products(1 + random.below(11));
      std::vector<std::int16_t> probe(length);
      std::vector<std::int8_t> rows(products.size() * length);
      for (auto& value : probe) value = static_cast<std::int16_t>(random.next());
      for (auto& value : rows) value = static_cast<std::int8_t>(random.below(255) - 127);
      dot_rows(probe, rows.data(), products);
      for (const std::int8_t* row = rows.data(); const float product : products) {
        ASSERT_EQ(product,
                  static_cast<float>(std::inner_product(probe.begin(), probe.end(), row, 0)));
        ASSERT_EQ(dot_codes(rows.data(), row, length),
                  std::inner_product(row, row + length, rows.data(), 0));
        row += length;
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace frameloom
