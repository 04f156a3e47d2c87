#include <gmock/gmock.h>

#include "bench/compute/gemm_problems.h"
#include "bench/families.h"
#include "support/core/errors.h"
#include "support/device/peaks.h"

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

TEST(GemmShapes, ThePrologHasOneOnlyWhereNoKernelOfOursUsesTheTensorCoresAsLibrariesDo) {
  const Options options = parse_options({"--preset=prolog"});
  for (const int capability : {80, 90, 100, 103, 120}) {
    const Job job{
        .hosts = {"a"},
        .vendor = "cuda",
        .only_gemm_tests_tensor_cores = only_gemm_tests_tensor_cores({.capability = capability}),
        .gpu_memory = {80 * kGiB, 80 * kGiB}};
    Catalogue catalogue(options, job);
    add_gemm(catalogue);
    if (capability / 10 == 10) {
      EXPECT_THAT(catalogue.take(),
                  testing::ElementsAre(testing::Field(
                      &Case::name, testing::StartsWith("gemm/tn/cuda/bf16/m:8192/n:8192/k:8192"))));
    } else {
      EXPECT_THROW(catalogue.take(), UsageError);  // nothing is selected
    }
  }
}

}  // namespace
}  // namespace assay::test
