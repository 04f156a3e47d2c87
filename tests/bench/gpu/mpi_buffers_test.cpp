#include "tests/bench/gpu/gpu_bench.h"

namespace assay::test {
namespace {

using namespace testing;

class MpiBuffers : public GpuBenchTest {
 protected:
  // Open MPI's own word, so that a wrong answer from Assay cannot turn into a skip.
  static bool mpi_is_gpu_aware() {
    const std::string all = run({"ompi_info", "--parsable", "--all"}).out;
    return all.find("opal_cuda_support:value:true") != std::string::npos;
  }

  void expect_all_pass(const Finished& finished, const std::string& where) const {
    EXPECT_THAT(finished, ExitsWith(0));
    EXPECT_THAT(row_names(result()), AllOf(SizeIs(Ge(40)), Each(HasSubstr("/" + where + "/"))));
  }

  const Arguments all = shared + Arguments{"--benchmark_filter=^mpi/[a-z_]+/(cuda|staged|mixed)",
                                           "--types=f32", "--sizes=12,300004"};
};

TEST_F(MpiBuffers, StagedOnesPassWithAnyMpi) {
  expect_all_pass(bench(3, all + Arguments{"--memory=staged"}), "staged");
  expect_drills_caught(
      2, shared + Arguments{"--benchmark_filter=mpi/(all|bibw).*/staged", "--sizes=4K"});
}

TEST_F(MpiBuffers, StagedAndHostRanksMixAndTheResultSaysWhichIsWhich) {
  expect_all_pass(bench_apart(all, {{"--memory=staged"}, {"--memory=host"}}), "mixed");
  EXPECT_EQ(result().ranks.at(0).facts.at("memory"), "staged");
  EXPECT_EQ(result().ranks.at(1).facts.at("memory"), "host");
  EXPECT_THAT(bench_apart(shared + Arguments{"--benchmark_filter=barrier", "--require=gpu_mpi"},
                          {{"--memory=staged"}, {"--memory=host"}}),
              ExitsWith(mpi_is_gpu_aware() ? 0 : 3));
}

TEST_F(MpiBuffers, DeviceOnesPassOrGiveAReason) {
  const Finished finished = bench(3, all + Arguments{"--memory=cuda"});
  if (mpi_is_gpu_aware()) return expect_all_pass(finished, "cuda");
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(finished.out, HasSubstr("does not take GPU buffers"));
}

TEST_F(MpiBuffers, DeviceAndHostRanksMix) {
  if (!mpi_is_gpu_aware()) GTEST_SKIP() << "this machine has no GPU-aware MPI";
  expect_all_pass(bench_apart(all, {{"--memory=cuda"}, {"--memory=host"}}), "mixed");
  expect_drills_caught(
      2,
      shared + Arguments{"--benchmark_filter=mpi/(allgather|allreduce|bibw)/cuda", "--sizes=4K"});
}

}  // namespace
}  // namespace assay::test
