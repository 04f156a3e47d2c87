// Starting with no launcher, and the console of many ranks.

#include <gmock/gmock.h>

#include "support/core/text.h"
#include "tests/common/bench.h"

namespace assay::test {
namespace {

using namespace testing;

class Launch : public BenchTest {
 protected:
  void use_model_gpus() {
    program = build_path("tests/faulty_bench");
    variables["MODEL_MARKER"] = scratch.path("marker");
  }

  const Arguments fill{"--benchmark_filter=model/fill"};
};

TEST_F(Launch, GpusStartsARankForEachEvenWithAnEmptyPath) {
  use_model_gpus();
  variables["PATH"] = "";
  const Result all = passing(1, fill + Arguments{"--gpus=all"});
  ASSERT_THAT(all.ranks, SizeIs(8));
  EXPECT_EQ(all.ranks[7].device, 7);
  EXPECT_THAT(bench(1, fill + Arguments{"--gpus=2", "--inject=wrong:1"}), ExitsWith(1));
}

TEST_F(Launch, MigSlicesShareAGpuButNotItsMemory) {
  use_model_gpus();
  variables["MODEL_MIG"] = "1";
  const auto ranks_in_memory = [&](const Arguments& flags) {
    return passing(2, fill + flags).rows.at(0).rank_counters.at(1).at("ranks_in_memory");
  };
  EXPECT_EQ(ranks_in_memory({"--share_gpu"}), 1);
  EXPECT_EQ(ranks_in_memory({"--share_gpu", "--device=0"}), 2);
}

TEST_F(Launch, APresetOfWhichNothingCanRunSaysWhy) {
  const Finished finished =
      bench(1, {"--preset=prolog", "--benchmark_filter=memtest/.*/(cuda|rocm)"});
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(result().unavailable, Contains(Field(&Skipped::name, StartsWith("memtest/random/"))));
}

TEST_F(Launch, TooManyGpusOrASecondLauncherGetAReason) {
  use_model_gpus();
  const Finished many = bench(1, fill + Arguments{"--gpus=9"});
  EXPECT_THAT(many, ExitsWith(3));
  EXPECT_THAT(many.err, HasSubstr("sees 8"));
  const Finished twice = bench(2, fill + Arguments{"--gpus=2"});
  EXPECT_THAT(twice, ExitsWith(2));
  EXPECT_THAT(twice.err, HasSubstr("mpirun -np GPUS"));
}

TEST_F(Launch, OneProcessNeedsNoEnvironment) {
  EXPECT_THAT(
      run(Arguments{"env", "-i", "TMPDIR=" + mpi_files.folder().string(), "OMPI_MCA_btl=self",
                    "OMPI_MCA_pml=ob1", "ASAN_OPTIONS=detect_leaks=0"} +
          command(1, {"--benchmark_filter=barrier"})),
      ExitsWith(0));
}

TEST_F(Launch, ListsAddUpAndADrillThatStrikesNothingIsIncomplete) {
  const Arguments barrier{"--benchmark_filter=barrier"};
  EXPECT_THAT(bench(1, barrier + Arguments{"--require=cuda", "--require=nccl"}).err,
              HasSubstr("cuda is required"));
  const Finished drill = bench(1, barrier + Arguments{"--inject=wrong:0"});
  EXPECT_THAT(drill, ExitsWith(3));
  EXPECT_THAT(drill.err, HasSubstr("had no effect"));
}

TEST_F(Launch, ANearMissIsCorrectedAndAHugeFilterRefused) {
  for (const auto& [flag, words] :
       {std::pair{"--benchmark_filter=nccl/allreduce", "Did you mean 'nccl/all_reduce'"},
        {"--as=allreduce_perf", "Did you mean 'all_reduce_perf'"},
        {"--size=8", "Did you mean '--sizes'"},
        {"--benchmark_filter=((((a{200}){200}){200}){200})", "too large"},
        {"--split=MOD0", "divides by 0"}}) {
    const Finished finished = bench(1, {flag});
    EXPECT_THAT(finished, ExitsWith(2));
    EXPECT_THAT(finished.err, HasSubstr(words));
  }
}

TEST_F(Launch, AFlagThatReachesNoCaseGetsAWarning) {
  EXPECT_THAT(passing(1, {"--benchmark_filter=barrier", "--graph"}).warnings,
              Contains(HasSubstr("no case uses NCCL")));
}

TEST_F(Launch, ASplitRunsItsGroupsAtOnce) {
  const Result all = passing(
      4, {"--split=MOD 2", "--benchmark_filter=mpi/allreduce/host/f32.*out", "--sizes=8,16"});
  EXPECT_THAT(all.rows.at(1).groups, ElementsAre(Field(&GroupFigure::ranks, ElementsAre(0, 2)),
                                                 Field(&GroupFigure::ranks, ElementsAre(1, 3))));
}

TEST_F(Launch, TheConsoleFits120ColumnsAndNamesOnlyTheSlowRank) {
  const Finished host = bench(2, {"--sizes=4K", "--shapes=32"});
  use_model_gpus();
  const Finished gpus = bench(6, fill + Arguments{"--inject=slow:4"});
  EXPECT_THAT(
      gpus.out,
      AllOf(ContainsRegex("6 ranks: 100.0 .* to 50.00 .*, median 100.0 .*; slowest: rank 4 "),
            Not(HasSubstr("rank 3")), HasSubstr("assay check")));
  const std::string both = host.out + gpus.out;
  EXPECT_THAT(split(both, '\n'), Each(SizeIs(Le(120))));
}

}  // namespace
}  // namespace assay::test
