#include "support/core/results/result_json.h"
#include "support/core/text.h"
#include "tests/bench/gpu/gpu_bench.h"

namespace assay::test {
namespace {

using namespace testing;

class GpuCompatModes : public GpuBenchTest {
 protected:
  Finished tool(int ranks, const std::string& line, const Arguments& more = {}) const {
    const std::string folder = build_path("libexec/assay/peers/");
    const auto parts = split(line, ' ');
    Arguments words(parts.begin(), parts.end());
    words[0] = folder + words[0];
    if (ranks > 1) words = mpirun(ranks) + words + Arguments{"--device=0", "--share_gpu"};
    return run(words + more + Arguments{"--benchmark_out=" + file}, variables);
  }

  Result read_back(const Finished& finished) const {
    return parse_result(run_assay({"import", scratch.write("table.log", finished.out)}).out);
  }

  void expect_table(const Finished& finished, const std::string& on_abort, std::size_t rows) {
    ASSERT_THAT(finished, ExitsWith(0));
    EXPECT_THAT(finished.out, HasSubstr(on_abort));
    EXPECT_THAT(row_names(read_back(finished)),
                AllOf(SizeIs(rows), UnorderedElementsAreArray(row_names(result()))))
        << finished;
  }

  void expect_wrong_data_shown(int ranks, const std::string& line, const std::string& words) {
    const Finished finished = tool(ranks, line, {"--inject=wrong:0"});
    EXPECT_THAT(finished, ExitsWith(1));
    EXPECT_THAT(finished.out, HasSubstr(words));
    EXPECT_THAT(read_back(finished).failures, SizeIs(result().failures.size())) << finished;
  }
};

#ifdef ASSAY_TEST_NCCL
TEST_F(GpuCompatModes, NcclTests) {
  expect_table(tool(2, "reduce_scatter_perf -b 1417M -e 1417M -f 1 -g 1 -c 0"),
               "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : ", 2);
  expect_table(tool(2, "broadcast_perf -b 1K -e 1M -f 32 -n 5 -w 2 -d half -r 1 -G 1 -a 3"), " OK",
               6);
  expect_table(tool(2, "alltoall_perf -b 8 -e 128 -f 2 -n 2"), "N/A\n", 6);
  const Finished own_ranks = tool(1, "all_reduce_perf -b 1K -e 1K -g 2 -z 1 -m 2 -n 2 -N 2",
                                  {"--device=0", "--share_gpu"});
  EXPECT_THAT(own_ranks, ExitsWith(0));
  EXPECT_EQ(occurrences(own_ranks.out, "float"), 2U);
  EXPECT_THAT(tool(2, "osu_xccl_allgather -m 64:128 -i 2"), ExitsWith(0));
  expect_wrong_data_shown(2, "all_reduce_perf -b 1K -e 1K -n 2", "values : 2 FAILED");
}

// It exists only where nccl-tests does, because a skip on a machine with a GPU counts as a failure.
class GpuBesideTool : public GpuCompatModes, public WithParamInterface<std::string> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(GpuBesideTool);
INSTANTIATE_TEST_SUITE_P(OnPath, GpuBesideTool,
                         ValuesIn(on_path("all_reduce_perf") ? Arguments{"all_reduce_perf"}
                                                             : Arguments{}));

TEST_P(GpuBesideTool, ARealNcclTestsRunMatchesANativeOneCaseForCase) {
  const Finished real = run({GetParam(), "-b", "8", "-e", "64M", "-f", "2"}, variables);
  ASSERT_THAT(real, ExitsWith(0));
  const Result native =
      passing(1, {"--benchmark_filter=nccl/all_reduce/cuda/f32/op:sum", "--sizes=8:64M"});
  const Result read = read_back(real);
  EXPECT_THAT(row_names(read), UnorderedElementsAreArray(row_names(native)));
}
#endif

TEST_F(GpuCompatModes, OsuRunsOrGivesAReason) {
  const Finished finished = tool(2, "osu_allgather -d cuda -T all --validation");
  const std::string mpi = run({"ompi_info", "--parsable", "--all"}).out;
  if (mpi.find("opal_cuda_support:value:true") != std::string::npos)
    return expect_table(finished, "# OSU MPI-CUDA Allgather Latency Test", 21 + 19 + 19);
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(finished.out, HasSubstr("does not take GPU buffers"));
}

TEST_F(GpuCompatModes, NvidiaStream) {
  expect_table(tool(1, "stream_test_fp32 -d 0 -n 50000000 -t T"), "\nTriad: ", 1);
  expect_table(tool(1, "stream_test -n 1000000"), "Solution Validates", 4);
  expect_wrong_data_shown(1, "stream_test -n 1000000 -t T", "Failed Validation");
}

TEST_F(GpuCompatModes, SimpleCublas) {
  expect_table(tool(1, "simpleCUBLAS 1024"), "simpleCUBLAS test passed.", 1);
  expect_wrong_data_shown(1, "simpleCUBLAS 256", "simpleCUBLAS test failed.");
}

}  // namespace
}  // namespace assay::test
