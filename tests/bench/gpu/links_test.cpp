#include "tests/bench/gpu/gpu_bench.h"

namespace assay::test {
namespace {

using namespace testing;

class GpuLinks : public GpuBenchTest {
 protected:
  const Arguments one_gpu{"--device=0", "--share_gpu"};
};

TEST_F(GpuLinks, EveryDirectionAndEnginePassesAndAccusesNobody) {
  const Result all =
      passing(4, one_gpu + Arguments{"--benchmark_filter=^link/", "--sizes=4099,64M"});
  EXPECT_THAT(all.rows, AllOf(SizeIs(4 * 2 * 2), Each(Field(&Row::groups, SizeIs(4 * 3)))));
}

TEST_F(GpuLinks, DrillsNameTheirRank) {
  expect_drills_caught(3, shared + Arguments{"--benchmark_filter=^link/", "--sizes=4099"});
  EXPECT_THAT(result().failures, Each(Field(&Failure::rank, 2)));
  EXPECT_THAT(bench(3, one_gpu + Arguments{"--benchmark_filter=^link/read", "--inject=slow:1",
                                           "--sizes=64M"}),
              ExitsWith(1));
  EXPECT_THAT(result().suspects, AllOf(SizeIs(2), Each(Field(&Suspect::ranks, ElementsAre(1)))));
}

TEST_F(GpuLinks, HostCopiesTakeTurnsByEitherEngine) {
  const Arguments alone = shared + Arguments{"--benchmark_filter=^copy/.*/alone:1", "--sizes=4099"};
  EXPECT_THAT(passing(2, alone).rows,
              AllOf(SizeIs(3 * 2), Each(Field(&Row::rank_times_ns, SizeIs(2)))));
  EXPECT_EQ(row_named(result(), "d2h").description.value().steadiness, Steadiness::noisy);
  expect_drills_caught(2, alone);
}

}  // namespace
}  // namespace assay::test
