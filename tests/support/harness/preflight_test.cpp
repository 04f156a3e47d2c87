#include <cstdlib>
#include <filesystem>

#include <sched.h>

#include "tests/common/bench.h"
#include "tests/common/fake_sysfs.h"

namespace assay::test {
namespace {

using namespace testing;

class Preflight : public BenchTest {
 protected:
  // Two ranks of the test program, of which the second has this variable.
  Finished with_second_rank_given(const std::string& variable) {
    program = build_path("tests/faulty_bench");
    const Arguments own = command(1, {"--benchmark_filter=healthy"});
    return run(mpirun(1) + own + Arguments{":", "-np", "1", "env", variable} + own, variables);
  }

  void expect_refusal(const Finished& finished, int status, const std::string& cause) const {
    EXPECT_THAT(finished, ExitsWith(status));
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_FALSE(std::filesystem::exists(file));
  }

  void expect_failed_start(const Finished& finished, const std::string& cause) const {
    EXPECT_THAT(finished, ExitsWith(3));
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_FALSE(result().complete);
    EXPECT_THAT(result().stopped + "\n", HasSubstr(cause));
  }
};

TEST_F(Preflight, RanksWithDifferentFlagsAreToldWhatDiffers) {
  expect_refusal(bench_apart({}, {{"--benchmark_filter=stream"}, {"--benchmark_filter=gemm"}}), 2,
                 "benchmark_filter is 'gemm' here, but 'stream' on rank 0");
}

TEST_F(Preflight, ABadFlagOnOneRankEndsAll) {
  expect_refusal(bench_apart({}, {{}, {"--sizes=big"}}), 2, "rank 1: --sizes: bad size 'big'");
}

TEST_F(Preflight, RanksWithDifferentVariablesAreRefused) {
  expect_refusal(with_second_rank_given("BENCHMARK_REPETITIONS=2"), 2,
                 "benchmark_repetitions is '2' here");
}

TEST_F(Preflight, RanksWithDifferentCaseListsAreRefused) {
  expect_refusal(with_second_rank_given("FAULTY_EXTRA_CASE=1"), 2, "case 2 is faulty/healthy_too");
}

TEST_F(Preflight, RanksOnDifferentVersionsOnlyWarn) {
  EXPECT_THAT(with_second_rank_given("FAULTY_VERSION=2"), ExitsWith(0));
  EXPECT_THAT(result().warnings,
              Contains(HasSubstr("differ in library (1 on rank 0; 2 on rank 1)")));
}

TEST_F(Preflight, MoreThreadsThanCoresOnlyWarns) {
  variables["OMP_NUM_THREADS"] = "2";
  const Arguments flags{"--benchmark_filter=stream/copy/host/f32", "--sizes=64"};
  const std::string cpu = std::to_string(sched_getcpu());
  EXPECT_THAT(run(Arguments{"taskset", "-c", cpu} + command(1, flags), variables), ExitsWith(0));
  EXPECT_THAT(result().warnings, Contains(HasSubstr("2 threads share 1 core")));
  EXPECT_THAT(result().ranks.at(0).facts.at("binding"), HasSubstr("on CPUs " + cpu));
}

TEST_F(Preflight, TasksThatMpiSeesAsSeparateJobsAreRefused) {
  variables["SLURM_STEP_NUM_TASKS"] = "4";
  expect_refusal(bench(1, {}), 2,
                 "started 4 tasks, but MPI sees 4 separate jobs: use srun --mpi=pmix");
}

TEST_F(Preflight, OneProcessInABatchScriptIsNotTakenForSeveral) {
  variables.insert({{"SLURM_JOB_ID", "7"}, {"SLURM_NTASKS", "4"}, {"SLURM_PROCID", "0"}});
  EXPECT_EQ(passing(1, {"--benchmark_filter=barrier"}).environment.at("slurm_job_id"), "7");
}

TEST_F(Preflight, ARequiredBackEndThatIsAbsentIsExit3) {
  for (const std::string back_end : {"cuda", "nccl", "gpu_mpi"}) {
    expect_failed_start(bench(1, {"--require=" + back_end}),
                        back_end + " is required, but unavailable");
  }
}

TEST_F(Preflight, AFailedStartReplacesAnOldPassButNotAFileToResume) {
  const Arguments flags{"--benchmark_filter=barrier"};
  passing(1, flags);
  EXPECT_THAT(bench(1, flags + Arguments{"--require=cuda", "--resume"}), ExitsWith(3));
  EXPECT_THAT(result().rows, SizeIs(1));
  expect_failed_start(bench(2, flags + Arguments{"--require=cuda"}), "cuda is required");
  EXPECT_THAT(passing(1, flags + Arguments{"--resume"}).rows, SizeIs(1));
}

TEST_F(Preflight, AnOldPassNeverOutlivesARunThatFailsBeforeItsFirstCase) {
  const Arguments flags{"--benchmark_filter=barrier"};
  passing(1, flags);
  const std::string pass = read_file(file);
  EXPECT_THAT(bench(2, {"--benchmark_filter=no_such_case"}), ExitsWith(2));
  EXPECT_EQ(read_file(file), pass);

  const Arguments no_rank_0{"sleep", "600", ":", "-np", "1"};
  for (const Arguments& failing :
       {Arguments{"env", "OMPI_MCA_pml=none_such"} + command(1, flags),
        mpirun(1) + no_rank_0 + command(1, flags + Arguments{"--timeout=1"})}) {
    scratch.write("result.json", pass);
    EXPECT_THAT(run(failing, variables), Not(ExitsWith(0)));
    EXPECT_FALSE(result().complete);
    EXPECT_THAT(result().stopped, StartsWith("the run did not start"));
  }
  EXPECT_THAT(passing(1, flags + Arguments{"--resume"}).rows, SizeIs(1));

  variables["PMIX_MCA_gds"] = "hash";  // its shared-memory store is a file too
  scratch.write("result.json", pass);
  EXPECT_THAT(run(Arguments{"prlimit", "--fsize=200"} + command(1, flags), variables),
              ExitsWith(3));
  EXPECT_FALSE(std::filesystem::exists(file));
  EXPECT_EQ(read_file(scratch.path(".result.json.previous")), pass);
}

TEST_F(Preflight, OneProcessRunsWithNoEnvironment) {
  const Arguments bare{"env", "-i", "CUDA_VISIBLE_DEVICES=", "OMPI_MCA_btl=self"};
  EXPECT_THAT(run(bare + command(1, {"--benchmark_filter=barrier"})), ExitsWith(0));
}

TEST_F(Preflight, EachNodesHealthIsReadOnceBeforeTheRunAndOnceAfter) {
  const FakeSysfs node;
  node.add_pci_device("0000:18:00.0", "");
  node.add_port("mlx5_0");
  variables["ASSAY_SYSTEM_ROOT"] = node.root();
  const Result all = passing(2, {"--benchmark_filter=barrier"});
  ASSERT_THAT(all.health, SizeIs(2));
  EXPECT_EQ(all.health[0].host, all.ranks[0].host);
  EXPECT_EQ(all.health[0].before.at("gpus_working"), 0);
  EXPECT_EQ(all.health[1].after.at("rate_Gbps"), 400);
  EXPECT_EQ(all.ranks[1].figures.at("rdma_ports"), 1);
}

#ifdef ASSAY_TEST_CUDA
TEST_F(Preflight, AnOldDriverStopsAllButHostCasesAndNamesAFixThatWorks) {
  const char* libraries = std::getenv("LD_LIBRARY_PATH");
  variables["LD_LIBRARY_PATH"] =
      build_path("tests/old-driver") + (libraries == nullptr ? "" : std::string(":") + libraries);
  if (ASSAY_TEST_CUDA > 12) {
    variables["OLD_DRIVER_VERSION"] = "12040";
    expect_failed_start(bench(1, {}),
                        "install NVIDIA's driver 580 or later, or build against CUDA 12.4\n");
  }
  variables["OLD_DRIVER_VERSION"] = "11040";
  const Finished finished = bench(1, {});
  expect_failed_start(finished, "the driver supports CUDA 11.4 and is too old");
  EXPECT_THAT(finished.err, ContainsRegex("install NVIDIA's driver (525|580) or later\n"));
  EXPECT_THAT(passing(1, {"--benchmark_filter=stream/copy/host/f32", "--sizes=64"}).unavailable,
              Contains(Field(&Skipped::reason, HasSubstr("too old"))));
}
#endif

TEST_F(Preflight, ARankThatNeverStartsMpiEndsTheJob) {
  const Finished finished =
      run(mpirun(1) + command(1, {"--timeout=1"}) + Arguments{":", "-np", "1", "sleep", "600"},
          variables);
  expect_failed_start(finished, "during start-up");
}

}  // namespace
}  // namespace assay::test
