#include "tests/common/bench.h"

namespace assay::test {
namespace {

using namespace testing;

// Each fault on the first, the middle and the last of three ranks, in the second of three cases.
class Drills : public BenchTest, public WithParamInterface<int> {
 protected:
  Finished drill(const std::string& kind) {
    const std::string inject = kind + ":" + std::to_string(GetParam()) + ":bytes:2048";
    Process job(command(3, {"--benchmark_filter=mpi/allreduce/host/f32.*out", "--sizes=1K,2K,4K",
                            short_timeout(), "--inject=" + inject}),
                variables);
    Finished finished = job.wait();
    EXPECT_TRUE(eventually([&] { return job.living().empty(); }));
    EXPECT_EQ(result().drill, inject);
    return finished;
  }

  static std::string rank() { return "rank " + std::to_string(GetParam()); }
};

TEST_P(Drills, WrongDataIsExit1AndTheRunGoesOn) {
  const Finished finished = drill("wrong");
  EXPECT_THAT(finished, ExitsWith(1));
  EXPECT_THAT(finished.out, HasSubstr(rank() + ": index 256: expected "));
  EXPECT_TRUE(result().complete);
  EXPECT_EQ(result().rows.size(), 2U);
  EXPECT_EQ(result().failures.at(0).rank, GetParam());
}

TEST_P(Drills, AHangIsExit3AndNamesTheRank) {
  const Finished finished = drill("hang");
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(finished.err, AllOf(HasSubstr("during timing of mpi/allreduce"),
                                  HasSubstr(rank() + " did not arrive")));
  EXPECT_FALSE(result().complete);
  EXPECT_EQ(result().rows.size(), 1U);
  EXPECT_EQ(result().failures.at(0).rank, GetParam());
}

TEST_P(Drills, ACrashFailsTheJobAndKeepsWhatHadFinished) {
  const Finished finished = drill("crash");
  EXPECT_THAT(finished, Not(ExitsWith(0)));
  EXPECT_THAT(finished.err, HasSubstr(rank()));
  EXPECT_FALSE(result().complete);
  EXPECT_EQ(result().rows.size(), 1U);
}

INSTANTIATE_TEST_SUITE_P(OnRank, Drills, Values(0, 1, 2), PrintToStringParamName());

}  // namespace
}  // namespace assay::test
