#include <csignal>
#include <filesystem>

#include "tests/bench/gpu/gpu_bench.h"

namespace assay::test {
namespace {

using namespace testing;

class Nccl : public GpuBenchTest, public WithParamInterface<int> {};

TEST_P(Nccl, EveryCollectivePassesInAndOutOfPlace) {
  const Result all = passing(
      GetParam(), shared + Arguments{"--benchmark_filter=^nccl", "--sizes=200,1000004",
                                     "--root=" + std::to_string(GetParam() - 1), "--require=nccl"});
  EXPECT_EQ(all.rows.size(), (7U * 2 + 3) * 2);
  const Row& row = row_named(all, "reduce_scatter/cuda/f32/op:sum/place:in");
  if (GetParam() == 1) {
    EXPECT_FALSE(row.counters.contains("algbw_GBps"));
  } else {
    EXPECT_DOUBLE_EQ(row.counters.at("busbw_GBps"),
                     row.counters.at("algbw_GBps") * (GetParam() - 1) / GetParam());
  }
}

TEST_P(Nccl, EveryTypeAndReductionPasses) {
  const Result all =
      passing(GetParam(), shared + Arguments{"--benchmark_filter=nccl/all_reduce.*out",
                                             "--types=all", "--ops=all", "--sanitizer_mode"});
  EXPECT_GE(all.rows.size(), 10U * 5);
}

INSTANTIATE_TEST_SUITE_P(Ranks, Nccl, Values(1, 2, 3), PrintToStringParamName());

class NcclJob : public GpuBenchTest {};

TEST_F(NcclJob, GraphsAndRegisteredBuffersPass) {
  const Result all = passing(2, shared + Arguments{"--benchmark_filter=nccl/(all_reduce|alltoall)/",
                                                   "--sizes=64K", "--graph", "--registered"});
  EXPECT_THAT(row_names(all), AllOf(SizeIs(3), Each(HasSubstr("/graph:1/registered:1/"))));
}

TEST_F(NcclJob, AFaultOnTheLastRankIsCaughtInEveryCollective) {
  expect_drills_caught(
      2,
      shared + Arguments{"--benchmark_filter=^nccl/(all|reduce_|broad|scat|send)", "--sizes=64K"});
  expect_drills_caught(2, shared + Arguments{"--benchmark_filter=^nccl/(reduce|gather)/",
                                             "--sizes=64K", "--root=1"});
}

TEST_F(NcclJob, PairsEachKeepTheirFigure) {
  const Result all = passing(3, shared + Arguments{"--benchmark_filter=nccl/all_reduce.*out",
                                                   "--groups=pairs", "--sanitizer_mode"});
  EXPECT_THAT(all.rows.at(0).groups, SizeIs(3));
}

TEST_F(NcclJob, ARankKilledOrStoppedInACollectiveEndsTheJob) {
  for (const int signal : {SIGKILL, SIGSTOP}) {
    std::filesystem::remove(file);
    Process job(command(2, shared + Arguments{"--benchmark_filter=nccl/all_reduce.*out",
                                              "--sizes=1K:1M:+1K", "--benchmark_min_time=200x",
                                              "--timeout=8"}),
                variables);
    ASSERT_TRUE(
        eventually([&] { return std::filesystem::exists(file) && !result().rows.empty(); }));
    signal_rank(job, 1, signal);
    const Finished finished = job.wait();
    EXPECT_THAT(finished, signal == SIGSTOP ? Matcher<Finished>(ExitsWith(3)) : Not(ExitsWith(0)));
    EXPECT_THAT(finished.err, HasSubstr("rank 1"));
    EXPECT_FALSE(result().complete);
    EXPECT_TRUE(eventually([&] { return job.living().empty(); }));
  }
}

}  // namespace
}  // namespace assay::test
