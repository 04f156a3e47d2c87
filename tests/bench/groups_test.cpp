#include "tests/common/bench.h"

namespace assay::test {
namespace {

using namespace testing;

class Groups : public BenchTest {
 protected:
  const Arguments allreduce{"--benchmark_filter=mpi/allreduce/host/f32.*out", "--sizes=1M"};
};

TEST_F(Groups, RoundsCanBeCappedAndWrongDataInAGroupFailsTheCase) {
  const Arguments once =
      allreduce + Arguments{"--groups=pairs", "--max_rounds=1", "--sanitizer_mode"};
  EXPECT_THAT(passing(4, once).rows.at(0).groups, SizeIs(2));
  EXPECT_THAT(result().warnings, Contains(HasSubstr("2 of the 6 pairs are timed")));
  EXPECT_THAT(bench(4, once + Arguments{"--inject=wrong:3"}), ExitsWith(1));
  EXPECT_EQ(result().failures.at(0).rank, 3);
}

TEST_F(Groups, OneNodeIsOneGroupAndHasNoRail) {
  EXPECT_THAT(passing(3, allreduce + Arguments{"--groups=node"}).rows.at(0).groups,
              ElementsAre(Field(&GroupFigure::ranks, ElementsAre(0, 1, 2))));
  const Finished finished = bench(3, allreduce + Arguments{"--groups=rail"});
  EXPECT_THAT(finished, ExitsWith(2));
  EXPECT_THAT(finished.err, HasSubstr("2 or more nodes"));
}

}  // namespace
}  // namespace assay::test
