// The ways in which Google Benchmark fails under MPI, each with 1, 2 and 3 real ranks.

#include "tests/common/bench.h"

namespace assay::test {
namespace {

using namespace testing;

class Lockstep : public BenchTest, public WithParamInterface<int> {
 protected:
  Lockstep() { program = build_path("tests/faulty_bench"); }

  Finished bench(const Arguments& flags) const { return BenchTest::bench(GetParam(), flags); }
  static int last_rank() { return GetParam() - 1; }

  void expect_only_failure(const std::string& fault, const std::string& reason) const {
    const Result ended = result();
    EXPECT_TRUE(ended.complete);
    ASSERT_EQ(ended.failures.size(), 1U);
    EXPECT_THAT(ended.failures[0].name, HasSubstr(fault));
    EXPECT_EQ(ended.failures[0].rank, last_rank());
    EXPECT_THAT(ended.failures[0].reason, HasSubstr(reason));
    EXPECT_THAT(row_names(ended), AllOf(Not(IsEmpty()), Each(HasSubstr("healthy"))));
  }
};

TEST_P(Lockstep, RanksOfVeryDifferentSpeedPickOneIterationCount) {
  ASSERT_THAT(bench({"--benchmark_filter=/slow/", "--benchmark_min_time=0.1"}), ExitsWith(0));
  const Row row = result().rows.at(0);
  EXPECT_GE(row.time_ns, 20e6);
  if (GetParam() == 1) return;
  ASSERT_EQ(std::ssize(row.rank_times_ns), GetParam());
  EXPECT_EQ(row.time_ns, row.rank_times_ns.back());
}

TEST_P(Lockstep, AColdFirstCallDoesNotFixTheCountAtOne) {
  ASSERT_THAT(bench({"--benchmark_filter=cold", "--benchmark_min_time=0.05s"}), ExitsWith(0));
  EXPECT_GT(result().rows.at(0).iterations, 1);
}

TEST_P(Lockstep, BuffersAreKeptOverRepetitionsAndIterationsAddUpExactly) {
  ASSERT_THAT(bench({"--benchmark_filter=healthy", "--benchmark_min_time=100003x",
                     "--benchmark_repetitions=3"}),
              ExitsWith(0));
  const std::string name = "faulty/healthy/host/u32/manual_time";
  EXPECT_THAT(row_names(result()), ElementsAre(name, name, name, name + "_mean", name + "_median",
                                               name + "_stddev", name + "_cv"));
  EXPECT_EQ(result().rows.at(2).iterations, 100'003);
  EXPECT_EQ(result().rows.back().counters.at("wrong"), 0);
}

TEST_P(Lockstep, OutOfMemoryOnOneRankSkipsTheCaseOnAll) {
  ASSERT_THAT(bench({"--benchmark_filter=no_memory|healthy"}), ExitsWith(0));
  EXPECT_THAT(row_names(result()), ElementsAre(HasSubstr("healthy")));
  EXPECT_THAT(result().unavailable.back().reason, HasSubstr("needs 1125899906842624 bytes"));
  EXPECT_EQ(result().unavailable.back().rank,
            GetParam() > 1 ? std::optional(last_rank()) : std::nullopt);
}

TEST_P(Lockstep, AnErrorOnOneRankFailsTheCaseOnAllAndItsTextStaysText) {
  const Finished finished = bench({"--benchmark_filter=error_in_set_up|healthy"});
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(finished.out, HasSubstr("planted\\x0a\\x01\\xff"));
  expect_only_failure("error_in_set_up", "planted");
}

TEST_P(Lockstep, AnErrorInALateRepetitionIsNotHiddenByAggregates) {
  EXPECT_THAT(bench({"--benchmark_filter=late_launch|healthy", "--benchmark_repetitions=5",
                     "--benchmark_report_aggregates_only=true"}),
              ExitsWith(3));
  expect_only_failure("late_launch", "planted");
  EXPECT_EQ(result().rows.size(), 4U);
}

TEST_P(Lockstep, AnErrorInTheWarmUpIsNotHidden) {
  EXPECT_THAT(bench({"--benchmark_filter=late_launch|healthy", "--benchmark_min_warmup_time=0.05"}),
              ExitsWith(3));
  expect_only_failure("late_launch", "planted");
}

TEST_P(Lockstep, ATimeOfZeroIsAnErrorAndDoesNotRunForEver) {
  EXPECT_THAT(bench({"--benchmark_filter=no_time|healthy", "--benchmark_min_time=0.01"}),
              ExitsWith(3));
  expect_only_failure("no_time", "no time");
}

TEST_P(Lockstep, OnlyRankZeroPrints) {
  const Finished finished = bench({"--benchmark_filter=healthy"});
  EXPECT_EQ(occurrences(finished.text(), "faulty/healthy"), 1U);
  EXPECT_EQ(occurrences(finished.text(), "PASSED"), 1U);
  EXPECT_EQ(occurrences(bench({"--help"}).text(), "Measures and validates"), 1U);
  EXPECT_EQ(occurrences(bench({"--nonsense"}).text(), "--nonsense"), 1U);
}

TEST_P(Lockstep, ListingOrABadFilterLeavesABaselineWhole) {
  scratch.write("result.json", "a baseline");
  EXPECT_THAT(bench({"--benchmark_filter=healthy", "--benchmark_list_tests=true"}), ExitsWith(0));
  EXPECT_THAT(bench({"--benchmark_filter=nothing"}), ExitsWith(2));
  EXPECT_THAT(bench({"--benchmark_filter=("}), ExitsWith(2));
  EXPECT_THAT(bench({"--benchmark_filter=healthy", "--benchmark_format=yaml"}), ExitsWith(2));
  EXPECT_EQ(read_file(file), "a baseline");
}

TEST_P(Lockstep, InterleavingWorksAloneAndIsRefusedWithSeveralRanks) {
  program = build_path("bin/assay_bench");
  const Finished finished =
      bench({"--benchmark_filter=stream/copy/host", "--sizes=64,128", "--benchmark_repetitions=3",
             "--benchmark_enable_random_interleaving=true"});
  ASSERT_THAT(finished, ExitsWith(GetParam() == 1 ? 0 : 2));
  if (GetParam() == 1) {
    EXPECT_EQ(result().rows.size(), 4U * 7);
  }
}

TEST_P(Lockstep, AHangIsNamedWithItsPhaseAndRank) {
  for (const auto& [step, phase] : {std::pair{"prepare", "set-up"},
                                    {"check", "validation"},
                                    {"connect", "communicator creation"}}) {
    const Finished finished =
        bench({std::string("--benchmark_filter=hang_in_") + step, short_timeout()});
    EXPECT_THAT(finished, ExitsWith(3));
    EXPECT_THAT(finished.err,
                HasSubstr(std::string("during ") + phase + " of faulty/hang_in_" + step));
    if (GetParam() > 1 || step != std::string("connect")) {
      EXPECT_EQ(result().failures.at(0).rank, last_rank());
    }
  }
}

TEST_P(Lockstep, ALongCaseThatMakesProgressIsNoHang) {
  const std::string launches = std::to_string((kShortSeconds + 2) * 50) + "x";  // of 20 ms
  EXPECT_THAT(
      bench({"--benchmark_filter=/slow/", "--benchmark_min_time=" + launches, short_timeout()}),
      ExitsWith(0));
}

TEST_P(Lockstep, AnErrorThatStrandsOthersInACollectiveEndsTheJob) {
  const Finished finished = bench({"--benchmark_filter=error_in_collective", short_timeout()});
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(result().failures.at(0).reason, HasSubstr("planted"));
  EXPECT_EQ(result().failures.at(0).rank, last_rank());
}

INSTANTIATE_TEST_SUITE_P(Ranks, Lockstep, Values(1, 2, 3), PrintToStringParamName());

}  // namespace
}  // namespace assay::test
