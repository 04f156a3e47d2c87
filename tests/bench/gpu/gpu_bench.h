#pragma once

#include "tests/common/bench.h"
#include "tests/common/gpu.h"

namespace assay::test {

// Several ranks share the first GPU, so that every machine tests the same thing.
class GpuBenchTest : public BenchTest {
 protected:
  void SetUp() override {
    ASSAY_REQUIRE_GPU();
    variables.erase("CUDA_VISIBLE_DEVICES");
  }

  // Both drills that tamper with output must fail every case.
  void expect_drills_caught(int ranks, const Arguments& flags) {
    for (const std::string kind : {"wrong", "omit"}) {
      EXPECT_THAT(
          bench(ranks, flags + Arguments{"--inject=" + kind + ":" + std::to_string(ranks - 1)}),
          ExitsWith(1));
      EXPECT_THAT(row_names(result()), testing::IsEmpty()) << kind;
      EXPECT_THAT(result().failures,
                  testing::Each(testing::Field(&Failure::kind, Failure::Kind::wrong)));
    }
  }

  const Arguments shared{"--device=0", "--share_gpu", "--benchmark_min_time=1x"};
};

}  // namespace assay::test
