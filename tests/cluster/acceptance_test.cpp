// The acceptance script on a Slurm of four nodes with modelled GPUs, one of which may be broken.

#include "support/core/results/result_json.h"
#include "tests/cluster/slurm_cluster.h"

namespace assay::test {
namespace {

using namespace testing;
namespace fs = std::filesystem;

class Acceptance : public SlurmCluster {
 protected:
  Acceptance() : SlurmCluster(4) {}

  Finished accept_all(const Arguments& flags = {}) const {
    return accept({"--nodes=4", "--ntasks-per-node=2"},
                  Arguments{"--benchmark_filter=^model/(fill|collective)"} + flags);
  }
};

TEST_F(Acceptance, ASoakLeavesOutNoOtherStep) {
  const Finished finished = accept_all({"--soak=30m"});  // the filter takes none of its cases
  EXPECT_THAT(finished, ExitsWith(0));
  EXPECT_THAT(finished.out, HasSubstr("4 of 4 nodes accepted"));
  EXPECT_THAT(read_result(scratch.path("assay-1/pairs.json")).ranks, SizeIs(8));
  EXPECT_THAT(read_file(scratch.path("assay-1/report.html")), HasSubstr("<title>leaf2, rail 1: "));
}

TEST_F(Acceptance, BadInputIsOneLineAndChangesNothing) {
  const auto expect_refusal = [&](const Arguments& flags, const std::string& cause) {
    const Finished finished = accept_all(flags);
    EXPECT_THAT(finished, ExitsWith(2));
    EXPECT_THAT(finished.out, HasSubstr(cause));
    EXPECT_EQ(occurrences(finished.text(), "\n"), 1U) << finished;
  };
  expect_refusal({"--sizes=big"}, "'big'");
  expect_refusal({"--threshold=5%"}, "assay check");
  variables["ASSAY_SOAK"] = "30x";
  expect_refusal({}, "30x");
  variables["ASSAY_EXPECT"] = "absent.json";
  expect_refusal({}, "absent.json");
  for (const char* folder : {"assay-1", "assay-2", "assay-3", "assay-4"})
    EXPECT_FALSE(fs::exists(scratch.path(folder)));
}

TEST_F(Acceptance, TestsASuspectOnceMore) {
  break_node("n3", "wrong");
  const Finished finished = accept_all();
  EXPECT_THAT(finished, ExitsWith(1));
  EXPECT_THAT(finished.out, HasSubstr("3 of 4 nodes accepted"));
  EXPECT_THAT(results_in("assay-1"), AllOf(Contains(EndsWith("n3-retest.json")),
                                           Not(Contains(EndsWith("n2-retest.json")))));
}

class AcceptanceOfABrokenNode : public Acceptance, public WithParamInterface<const char*> {};

TEST_P(AcceptanceOfABrokenNode, NamesItAndJudgesTheOthers) {
  break_node("n3", GetParam());
  const Finished finished = accept_all();
  EXPECT_THAT(finished, AnyOf(ExitsWith(3), ExitsWith(1)));  // 1 if its GPUs are seen to be missing
  EXPECT_THAT(finished.out,
              AllOf(HasSubstr("3 of 4 nodes accepted"), ContainsRegex("n3: [^\n]*Action: ")));
  EXPECT_THAT(finished.out, AnyOf(HasSubstr("Hosts to retest: n3\n"), HasSubstr("Action: drain")));
  EXPECT_THAT(read_result(scratch.path("assay-1/pairs.json")).ranks, SizeIs(6));
  EXPECT_THAT(read_file(scratch.path("assay-1/report.html")), HasSubstr("n3"));
}

INSTANTIATE_TEST_SUITE_P(Faults, AcceptanceOfABrokenNode, ValuesIn(kFaults),
                         [](const auto& fault) { return std::string(fault.param); });

}  // namespace
}  // namespace assay::test
