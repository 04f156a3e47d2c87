#include "tests/bench/gpu/gpu_bench.h"

namespace assay::test {
namespace {

using namespace testing;

class ComputeOnGpu : public GpuBenchTest {
 protected:
  const Arguments units{"--benchmark_filter=^compute/.*/cuda/"};
};

TEST_F(ComputeOnGpu, EverySmRunsAndNoneIsAccusedEvenWhenRanksShareTheGpu) {
  for (const int ranks : {1, 3}) {
    const Result all = passing(ranks, shared + units);
    EXPECT_THAT(all.rows, SizeIs(Ge(12)));
    for (const Row& row : all.rows) {
      SCOPED_TRACE(row.run_name);
      EXPECT_EQ(row.counters.at("sms_tested"), row.counters.at("sms_visible"));
      EXPECT_EQ(row.counters.at("slow_sms"), 0);
      EXPECT_FALSE(row.details.contains("warning"));
    }
  }
}

TEST_F(ComputeOnGpu, DrillsNameTheirSmOnEveryUnit) {
  const Result slowed = passing(1, units + Arguments{"--inject=slow:0"});
  ASSERT_THAT(slowed.rows, SizeIs(Ge(12)));
  const int sm = static_cast<int>(slowed.rows.front().counters.at("slowest_sm"));
  const std::string named = "SM " + std::to_string(sm) + " ";
  for (const Row& row : slowed.rows) {
    SCOPED_TRACE(row.run_name);
    EXPECT_EQ(row.counters.at("slow_sms"), 1);
    EXPECT_THAT(row.details.at("warning"), HasSubstr(named + "is slow"));
  }

  for (const std::string kind : {"wrong", "stuck", "word"}) {
    EXPECT_THAT(bench(1, units + Arguments{"--inject=" + kind + ":0"}), ExitsWith(1));
    EXPECT_THAT(
        result().failures,
        AllOf(SizeIs(slowed.rows.size()), Each(Field(&Failure::reason, HasSubstr(named))),
              Each(Field(&Failure::mismatches, ElementsAre(Field(&Mismatch::sm, Optional(sm)))))));
  }
}

TEST_F(ComputeOnGpu, TheChipsOwnStorageIsNearlyAllCovered) {
  const Result all =
      passing(1, {"--benchmark_filter=(compute/(registers|shared)|memtest/l2)/cuda"});
  EXPECT_THAT(all.rows, AllOf(SizeIs(3),
                              Each(Field(&Row::counters, Contains(Pair("capacity_pct", Gt(90)))))));
  expect_drills_caught(1, {"--benchmark_filter=memtest/l2/cuda"});
}

}  // namespace
}  // namespace assay::test
