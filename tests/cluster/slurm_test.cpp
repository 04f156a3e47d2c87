// Assay under a Slurm of one node.

#include "support/core/results/result_json.h"
#include "tests/cluster/slurm_cluster.h"

namespace assay::test {
namespace {

using namespace testing;
namespace fs = std::filesystem;

class Slurm : public SlurmCluster {
 protected:
  Slurm() : SlurmCluster(1) {}

  Arguments srun(const std::string& mpi, const Arguments& flags) const {
    return Arguments{"srun", "--mpi=" + mpi, "-n3"} + command(1, flags);
  }

  void set_assays_prolog(const std::string& flags) const {
    std::string settings = "OMPI_MCA_ess_singleton_isolated=1";
    for (const auto& [name, value] : variables) settings += fmt::format(" {}='{}'", name, value);
    set_prolog(fmt::format(
        "{0} CUDA_VISIBLE_DEVICES=0,1 ASSAY_RESULTS={1}/kept ASSAY_METRICS={1}/assay.prom "
        "ASSAY_FLAGS='--preset=prolog --gpus=2 {2}' exec {3}",
        settings, scratch.folder().string(), flags, source_path("tools/slurm/prolog.sh")));
  }

  void expect_drain() const {
    const Process job({"srun", "--mpi=none", "true"}, variables);
    EXPECT_TRUE(
        eventually([&] { return slurm({"sinfo", "-h", "-o", "%t"}).out.starts_with("dr"); }));
    EXPECT_THAT(read_file(scratch.path("assay.prom")),
                HasSubstr("assay_node_healthy{host=\"n1\"} 0"));
  }
};

TEST_F(Slurm, RunsTheSuiteAndRecordsItsIds) {
  ASSERT_THAT(slurm(srun("pmix", {"--sizes=4K", "--shapes=32"})), ExitsWith(0));
  const Result all = result();
  EXPECT_EQ(all.ranks.size(), 3U);
  EXPECT_THAT(all.environment,
              IsSupersetOf({Pair("slurm_job_id", "1"), Pair("slurm_step_id", "0")}));

  const Finished apart = slurm(srun("none", {}));
  EXPECT_THAT(apart, ExitsWith(2));
  EXPECT_THAT(apart.err, HasSubstr("srun --mpi=pmix"));
  const Arguments barrier{"--benchmark_filter=barrier"};
  EXPECT_THAT(slurm(srun("pmi2", barrier)).err, HasSubstr("srun --mpi=pmix"));
  EXPECT_THAT(slurm(Arguments{"srun", "--mpi=none", "-n1"} + command(1, barrier)), ExitsWith(0));
  EXPECT_EQ(result().environment.at("slurm_step_id"), "0");
  const Finished hung =
      slurm(srun("pmix", {"--benchmark_filter=barrier", "--inject=hang:1", "--timeout=3"}));
  EXPECT_THAT(hung, ExitsWith(3));
  EXPECT_THAT(hung.err, HasSubstr("rank 1 did not arrive"));
}

TEST_F(Slurm, ACancelledRunLeavesAFileThatResumes) {
  const Arguments flags{"--benchmark_filter=mpi/allreduce/host/f32.*out", "--sizes=4,8,12,16",
                        "--resume"};
  Process job(srun("pmix", flags + Arguments{"--inject=hang:1:bytes:12"}), variables);
  ASSERT_TRUE(eventually([&] { return fs::exists(file) && result().rows.size() == 2; }));
  ASSERT_THAT(slurm({"scancel", "1"}), ExitsWith(0));
  EXPECT_THAT(job.wait(), Not(ExitsWith(0)));
  EXPECT_FALSE(result().complete);
  EXPECT_EQ(result().rows.size(), 2U);
  EXPECT_THAT(slurm(srun("pmix", flags)), ExitsWith(0));
  EXPECT_EQ(result().rows.size(), 4U);
}

TEST_F(Slurm, TheAcceptanceScriptReportsAndFailsOnWrongData) {
  variables["ASSAY_BIN"] = build_path("bin");
  variables["ASSAY_SOAK"] = "0.4s";
  const Arguments small{"--sizes=4K", "--shapes=32", "--soak=0.2s", "--pulse=4ms"};
  EXPECT_THAT(accept({"--ntasks=2"}, small), ExitsWith(0));
  EXPECT_TRUE(read_result(scratch.path("assay-1/soak.json")).complete);
  EXPECT_THAT(read_file(scratch.path("assay-1/report.html")), HasSubstr("<html"));
  const Arguments triad = small + Arguments{"--benchmark_filter=^stream/triad"};  // so no soak step
  EXPECT_THAT(accept({"--ntasks=2"}, triad + Arguments{"--inject=wrong:1"}), ExitsWith(1));
  EXPECT_THAT(accept({"--nodes=1"}, triad), ExitsWith(0));
  variables["SLURM_DISTRIBUTION"] = "no such kind";  // srun itself refuses it, with status 1
  EXPECT_THAT(accept({"--ntasks=2"}, small), ExitsWith(3));
}

TEST_F(Slurm, AssayRunIsOneTaskOfANode) {
  const Arguments typed{assay, "run", "--gpus=2", "--out=" + scratch.path("out")};
  const Finished several = slurm(Arguments{"srun", "--mpi=pmix", "-n2"} + typed);
  EXPECT_THAT(several, ExitsWith(2));
  EXPECT_THAT(several.err, HasSubstr("--ntasks-per-node=1"));
  EXPECT_FALSE(fs::exists(scratch.path("out")));
  EXPECT_THAT(slurm(Arguments{"srun", "--mpi=pmix", "-n1"} + typed), ExitsWith(0));
}

TEST_F(Slurm, ThePrologLetsAJobStartOnSoundGpusAndDrainsTheNodeOtherwise) {
  set_assays_prolog("");
  EXPECT_THAT(slurm({"srun", "--mpi=none", "true"}), ExitsWith(0));
  EXPECT_THAT(read_file(scratch.path("assay.prom")), ContainsRegex("assay_node_healthy.* 1\n"));
  set_assays_prolog("--inject=slow:1");
  expect_drain();
  EXPECT_THAT(read_file(scratch.path("kept/n1.txt")), HasSubstr("GPU 1: slow memory"));
}

class SlurmsProlog : public Slurm, public WithParamInterface<const char*> {};

TEST_P(SlurmsProlog, DrainsABrokenNodeAndNamesIt) {
  break_node("n1", GetParam());
  set_assays_prolog("");
  expect_drain();
  EXPECT_THAT(read_file(scratch.path("kept/n1.txt")), HasSubstr("Cause: n1: "));
  EXPECT_THAT(results_in("kept/failed"), SizeIs(1));
}

INSTANTIATE_TEST_SUITE_P(Faults, SlurmsProlog, ValuesIn(kFaults),
                         [](const auto& fault) { return std::string(fault.param); });

}  // namespace
}  // namespace assay::test
