// The acceptance script on four modelled nodes, one of which may be broken.

#include "support/core/results/result_reader.h"
#include "tests/cluster/model_node.h"

namespace assay::test {
namespace {

using namespace testing;
namespace fs = std::filesystem;

class Acceptance : public ModelNode {
 protected:
  void SetUp() override {
    if (run({"unshare", "--uts", "hostname", "n1"}).status != 0)
      GTEST_SKIP() << "UTS namespaces cannot be made here";
    for (const char* name : {"bin/srun", "bin/scontrol"})
      fs::create_symlink(source_path("tests/cluster/stand_in_slurm.sh"), install.path(name));
    variables.insert({{"PATH", install.path("bin") + ':' + std::getenv("PATH")},
                      {"SLURM_JOB_ID", "1"},
                      {"SLURM_JOB_NODELIST", "n[1-4]"},
                      {"SLURM_JOB_NUM_NODES", "4"},
                      {"SLURM_NTASKS", "8"},
                      {"REAL_BENCH", build_path("bin/assay_bench")},
                      {"TIMEOUT_FLAG", "--timeout=" + std::to_string(4 * kShortSeconds)}});
  }

  Finished accept(const Arguments& flags = {}) const {
    return run(
        Arguments{"env", "-C", scratch.folder(), source_path("tools/slurm/accept-nodes.sbatch"),
                  "--benchmark_filter=^model/(fill|collective)", "--benchmark_min_time=3x"} +
            flags,
        variables);
  }

  Finished accept_with(const std::string& fault) {
    variables.insert({{"FAULTY_NODE", "n3"}, {"FAULT", fault}});
    return accept();
  }
};

TEST_F(Acceptance, ASoakLeavesOutNoOtherStep) {
  const Finished finished = accept({"--soak=30m"});  // the filter takes none of its cases
  EXPECT_THAT(finished, ExitsWith(0));
  EXPECT_THAT(finished.out, HasSubstr("4 of 4 nodes accepted"));
  EXPECT_THAT(read_result(scratch.path("assay-1/pairs.json")).ranks, SizeIs(8));
}

TEST_F(Acceptance, BadInputIsOneLineAndChangesNothing) {
  const auto expect_refusal = [&](const Arguments& flags, const std::string& cause) {
    const Finished finished = accept(flags);
    EXPECT_THAT(finished, ExitsWith(2));
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_EQ(occurrences(finished.text(), "\n"), 1U) << finished;
    EXPECT_TRUE(fs::is_empty(scratch.folder()));
  };
  expect_refusal({"--sizes=big"}, "'big'");
  variables["ASSAY_EXPECT"] = "absent.json";
  expect_refusal({}, "absent.json");
}

TEST_F(Acceptance, TestsASuspectOnceMore) {
  const Finished finished = accept_with("wrong");
  EXPECT_THAT(finished, ExitsWith(1));
  EXPECT_THAT(finished.out, HasSubstr("3 of 4 nodes accepted"));
  EXPECT_THAT(results_in("assay-1"), AllOf(Contains(EndsWith("n3-retest.json")),
                                           Not(Contains(EndsWith("n2-retest.json")))));
}

class AcceptanceOfABrokenNode : public Acceptance, public WithParamInterface<const char*> {};

TEST_P(AcceptanceOfABrokenNode, NamesItAndJudgesTheOthers) {
  const Finished finished = accept_with(GetParam());
  EXPECT_THAT(finished, AnyOf(ExitsWith(3), ExitsWith(1)));  // 1 if its GPUs are seen to be missing
  EXPECT_THAT(finished.out,
              AllOf(HasSubstr("3 of 4 nodes accepted"), ContainsRegex("n3: [^\n]*Action: ")));
  EXPECT_THAT(finished.out, AnyOf(HasSubstr("Hosts to retest: n3\n"), HasSubstr("Action: drain")));
  EXPECT_THAT(read_result(scratch.path("assay-1/pairs.json")).ranks, SizeIs(6));
  EXPECT_THAT(read_file(scratch.path("assay-1/report.html")), HasSubstr("n3"));
}

INSTANTIATE_TEST_SUITE_P(Faults, AcceptanceOfABrokenNode,
                         Values("down", "no_driver", "lost_gpu", "hang", "crash", "full_disk"),
                         [](const auto& fault) { return std::string(fault.param); });

}  // namespace
}  // namespace assay::test
