#include "bench/compute/gemm_shapes.h"

#include <gtest/gtest.h>

namespace assay::test {
namespace {

TEST(GemmShapes, AllButTheFirstFillTheirLastWave) {
  for (const std::uint64_t sms : {58, 80, 108, 113, 132, 148}) {
    const std::vector<Shape> shapes = shapes_that_fill(static_cast<int>(sms));
    ASSERT_GT(shapes.size(), 10U);
    EXPECT_EQ(shapes[0].m * shapes[0].n * shapes[0].k, 1ULL << 39U);
    for (std::size_t i = 1; i < shapes.size(); ++i) {
      const std::uint64_t tiles = shapes[i].m * shapes[i].n / 128 / 256;
      const std::uint64_t waves = (tiles + sms - 1) / sms;
      EXPECT_GE(100 * tiles, 99 * waves * sms) << sms << " SMs, shape " << i;
    }
  }
}

}  // namespace
}  // namespace assay::test
