#include <cmath>
#include <set>

#include "support/core/results/case_name.h"
#include "tests/common/bench.h"

namespace assay::test {
namespace {

using namespace testing;

class Workloads : public BenchTest {};

std::set<std::string> operations_in(const Result& result) {
  std::set<std::string> operations;
  for (const Row& row : result.rows) operations.insert(CaseName::parse(row.run_name)->operation);
  return operations;
}

TEST_F(Workloads, StreamAndGemmPassAtAwkwardSizes) {
  const Result all = passing(1, {"--benchmark_filter=(stream|gemm)/.*/host", "--sizes=8,1000008",
                                 "--shapes=1,33x7x129", "--batch=3"});
  EXPECT_EQ(all.rows.size(), 7U * 2 * 2 + 4U * 2 * 2);
  const Row& gemm = row_named(all, "gemm/nt/host/f64/m:33/n:7/k:129/batch:3/");
  EXPECT_DOUBLE_EQ(gemm.counters.at("TFLOPS"), 2 * 33 * 7 * 129 * 3 / gemm.time_ns / 1e3);
  EXPECT_EQ(gemm.details.at("accumulator"), "f64");
  EXPECT_TRUE(row_named(all, "stream/dot/host/f32/bytes:8/").details.contains("cached"));
}

TEST_F(Workloads, EveryValidatorCatchesAnOmissionAndOneElement) {
  const Arguments all{"--benchmark_filter=^(stream|gemm|mpi)/.*/host/f32|^mpi/.*/host/i8",
                      "--sizes=4004", "--shapes=33"};
  const std::size_t cases = listed(2, all).size();
  for (const std::string drill : {"wrong:0", "wrong:1", "omit:0", "omit:1"}) {
    EXPECT_THAT(bench(2, all + Arguments{"--inject=" + drill}), ExitsWith(1));
    EXPECT_THAT(row_names(result()), IsEmpty());
    EXPECT_THAT(result().failures,
                AllOf(SizeIs(cases),
                      Each(Field(&Failure::reason,
                                 ContainsRegex("rank .: index [0-9]+.*expected .*actual ")))));
  }
}

TEST_F(Workloads, ComputeCountsTheThreadsThatRanAndNamesAWrongOne) {
  variables["OMP_NUM_THREADS"] = "3";
  const Arguments units{"--benchmark_filter=^compute/.*/host"};
  const Result all = passing(1, units);
  EXPECT_THAT(all.rows,
              AllOf(SizeIs(5), Each(Field(&Row::counters, Contains(Pair("sms_tested", 3))))));
  const Row& fma = row_named(all, "compute/fma/host/f32/manual_time");
  EXPECT_FALSE(fma.counters.contains("peak_pct"));
  EXPECT_GT(fma.counters.at("TFLOPS"), 0);

  const auto expect_each_to_fail = [&](const std::string& drill, const auto& mismatch) {
    EXPECT_THAT(bench(1, units + Arguments{"--inject=" + drill}), ExitsWith(1));
    EXPECT_THAT(result().failures,
                AllOf(SizeIs(5), Each(Field(&Failure::mismatches, ElementsAre(mismatch)))));
  };
  expect_each_to_fail("wrong:0", Field(&Mismatch::sm, Optional(1)));
  expect_each_to_fail("omit:0", Field(&Mismatch::text, HasSubstr("no thread wrote")));
}

// Both cases have three f32 buffers, and are listed by one launch, since free memory varies.
TEST_F(Workloads, APercentageOfMemoryGivesAGemmItsSide) {
  const std::string listed = bench(1, {"--benchmark_filter=(gemm/nn|stream/triad)/host/f32",
                                       "--sizes=50%", "--benchmark_list_tests"})
                                 .out;
  ASSERT_EQ(std::ranges::count(listed, '\n'), 2) << listed;
  const auto value = [&](std::string_view key) {
    return std::stod(listed.substr(listed.find(key) + key.size()));
  };
  // Elements are rounded down to a multiple of 2^20, and then the side to one of 128.
  const double elements = std::floor(value("/bytes:") / (4 << 20)) * (1 << 20);
  EXPECT_EQ(value("/m:"), std::floor(std::sqrt(elements) / 128) * 128);
}

TEST_F(Workloads, ACaseTooLargeIsUnavailableAndTheRestRun) {
  const Result all = passing(1, {"--benchmark_filter=triad/host/f32", "--sizes=32T,4K"});
  EXPECT_THAT(row_names(all), ElementsAre(HasSubstr("bytes:4096")));
  EXPECT_THAT(all.unavailable.back().reason, HasSubstr("needs 1055531162"));
}

TEST_F(Workloads, NothingThatCanRunIsNoPass) {
  const Finished finished =
      bench(1, {"--benchmark_filter=mpi/allgather/", "--memory=cuda", "--sizes=8"});
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(finished.out, HasSubstr("unavailable: "));
  EXPECT_THAT(result().rows, IsEmpty());
}

TEST_F(Workloads, ACountBeyondMpiIsRefusedWithTheReason) {
  const Result all = passing(2, {"--benchmark_filter=mpi/(bw|bcast)/host/i8", "--sizes=2G,8"});
  EXPECT_EQ(all.rows.size(), 2U);
  EXPECT_THAT(all.unavailable.back().reason, HasSubstr("2^31"));
}

TEST_F(Workloads, OneRankGivesNoRateForMovingNothing) {
  const Result all = passing(1, {"--benchmark_filter=mpi/allreduce/host/f32", "--sizes=1M"});
  EXPECT_FALSE(row_named(all, "place:in").counters.contains("algbw_GBps"));
  EXPECT_TRUE(row_named(all, "place:out").counters.contains("algbw_GBps"));
  EXPECT_FALSE(row_named(all, "place:out").counters.contains("busbw_GBps"));
}

TEST_F(Workloads, CollectivesReportRatesSpreadPercentilesAndOverlap) {
  const Result all = passing(3, {"--benchmark_filter=mpi/i?allreduce/host/f32.*out", "--sizes=1K",
                                 "--percentiles", "--rank_time=mean", "--benchmark_min_time=20x"});
  const Row& row = row_named(all, "/allreduce/");
  EXPECT_DOUBLE_EQ(row.counters.at("algbw_GBps"), 1024 / row.time_ns);
  EXPECT_DOUBLE_EQ(row.counters.at("busbw_GBps"), 1024 / row.time_ns * 4 / 3);
  EXPECT_DOUBLE_EQ(row.counters.at("mean_rank_time"), row.time_ns);
  EXPECT_EQ(row.counters.at("samples"), 20);
  EXPECT_LE(row.counters.at("p50_time"), row.counters.at("p99_time"));
  EXPECT_THAT(row_named(all, "/iallreduce/").counters.at("overlap_pct"), AllOf(Ge(0), Le(100)));
}

TEST_F(Workloads, ThirtyTwoRanksFinish) {
  const Result all =
      passing(32, {"--benchmark_filter=mpi/(allreduce|alltoall|latency)/host/i8", "--sizes=64"});
  EXPECT_THAT(all.rows, AllOf(SizeIs(5), Each(Field(&Row::rank_times_ns, SizeIs(32)))));
}

TEST_F(Workloads, ASoakKeepsASeriesAndCatchesWrongDataUnderLoad) {
  const Arguments soak{"--soak=1s", "--sizes=1M", "--shapes=64"};
  const Result all = passing(2, soak);
  ASSERT_THAT(row_names(all),
              ElementsAre("soak/triad/host/f64/bytes:1048576/seconds:0.5/manual_time",
                          "soak/gemm/host/f32/m:64/n:64/k:64/seconds:0.5/manual_time"));
  const Row& gemm = all.rows[1];
  EXPECT_GE(gemm.counters.at("burst_TFLOPS"), gemm.counters.at("sustained_TFLOPS"));
  EXPECT_THAT(gemm.series.at(1).points.at(0), IsSupersetOf({Key("seconds"), Key("TFLOPS")}));
  EXPECT_THAT(bench(2, soak + Arguments{"--inject=wrong:1"}), ExitsWith(1));
  EXPECT_THAT(result().failures,
              AllOf(SizeIs(2), Each(Field(&Failure::reason, HasSubstr(" s of load")))));
}

TEST_F(Workloads, SanitizerModeRunsEachOnceAndMarksItsTimings) {
  const Result all = passing(2, {"--sanitizer_mode"});
  EXPECT_TRUE(all.timings_meaningless);
  EXPECT_THAT(all.rows, Each(Field(&Row::iterations, 1)));
  EXPECT_THAT(operations_in(all), IsSupersetOf({"read", "nn", "alltoallv", "bibw"}));
}

class Collectives : public BenchTest, public WithParamInterface<int> {};

TEST_P(Collectives, AllPassAtTheLastRootInAndOutOfPlace) {
  const Result all = passing(
      GetParam(), {"--benchmark_filter=^mpi/[^m].*/host", "--types=i8,f64", "--sizes=8,100008",
                   "--benchmark_min_time=2x", "--root=" + std::to_string(GetParam() - 1)});
  EXPECT_THAT(
      operations_in(all),
      UnorderedElementsAre("allgather", "allgatherv", "iallgather", "allreduce", "iallreduce",
                           "alltoall", "alltoallv", "barrier", "bcast", "gather", "reduce",
                           "reduce_scatter", "scatter", "latency", "bw", "bibw"));
  EXPECT_THAT(all.rows, Each(Field(&Row::rank_times_ns, SizeIs(GetParam()))));
}

INSTANTIATE_TEST_SUITE_P(Ranks, Collectives, Values(2, 3, 5, 7), PrintToStringParamName());

TEST_F(Workloads, EveryTypeAndReductionOfMpiPasses) {
  const Result all = passing(3, {"--benchmark_filter=mpi/(allreduce|allgather)/host.*out",
                                 "--types=all", "--ops=all", "--sizes=4008"});
  EXPECT_EQ(all.rows.size(), 8U * 4 + 12);
}

}  // namespace
}  // namespace assay::test
