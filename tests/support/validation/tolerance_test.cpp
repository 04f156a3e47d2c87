#include "support/validation/tolerance.h"

#include <cmath>
#include <limits>

#include <gmock/gmock.h>

#include "support/device/host.h"

namespace assay {
namespace {

TEST(Tolerance, PassesRoundingAndNothingElse) {
  Host host(1, 0);
  std::vector<float> roots(1000);
  const auto root = [](std::uint64_t i) { return std::sqrt(static_cast<double>(i)); };
  const RoundedRegion region{&host, roots.data(), roots.size(), DataType::f32, root};
  const Tolerance tolerance{.relative = 1e-6};
  poison(region);
  EXPECT_EQ(find_mismatch_in(region, {.absolute = 1e300}).value().count, 1000U);
  EXPECT_TRUE(find_mismatch_in(region, tolerance).value().never_written);

  for (std::size_t i = 0; i < roots.size(); ++i) roots[i] = static_cast<float>(root(i));
  EXPECT_FALSE(find_mismatch_in(region, tolerance));
  EXPECT_TRUE(find_mismatch_in(region, {}));

  corrupt(region, tolerance);
  EXPECT_EQ(find_mismatch_in(region, tolerance).value().index, 500U);
  EXPECT_FALSE(find_mismatch_in(region, {.relative = 1e-5}));
  using Limits = std::numeric_limits<float>;
  for (const float bad : {Limits::quiet_NaN(), -Limits::quiet_NaN(), Limits::infinity()}) {
    roots[7] = bad;
    EXPECT_EQ(find_mismatch_in(region, {.absolute = 1e300}).value().index, 7U);
  }
}

}  // namespace
}  // namespace assay
