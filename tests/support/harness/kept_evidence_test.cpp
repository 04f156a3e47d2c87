// What a run has seen stays in its file through later cycles and --resume.

#include <filesystem>

#include "support/core/results/result_json.h"
#include "tests/common/bench.h"
#include "tests/common/fake_nvml.h"

namespace assay::test {
namespace {

using namespace testing;

class KeptEvidence : public BenchTest {
 protected:
  KeptEvidence() {
    program = build_path("tests/faulty_bench");
    variables.merge(nvml.variables());
    variables["MODEL_MARKER"] = scratch.path("marker");
  }

  void expect_finding(const std::string& problem) const {
    const Finished checked = run_assay({"check", file});
    EXPECT_THAT(checked, ExitsWith(1));
    EXPECT_THAT(checked.out, HasSubstr(problem));
  }

  FakeNvml nvml;
  Arguments fill{"--benchmark_filter=model/fill"};
};

TEST_F(KeptEvidence, AnXidOutlivesEveryResume) {
  nvml.set("xids", "79");
  bench(1, fill);
  expect_finding("Xid 79");
  nvml.set("xids", "none");
  for (int i = 0; i < 2; ++i) {
    bench(1, fill + Arguments{"--resume"});
    expect_finding("Xid 79");
  }
}

TEST_F(KeptEvidence, CountersOfTwoPartsOfARunAreNotMixed) {
  bench(1, fill);
  nvml.set("nvlink_replays", "5");  // some other job's, between the two
  bench(1, fill + Arguments{"--resume"});
  EXPECT_THAT(run_assay({"check", file}).out, Not(HasSubstr("during the run")));
}

TEST_F(KeptEvidence, ThrottlingInALaterCycleIsAFinding) {
  Process job(command(1, fill + Arguments{"--cycles=0"}), variables);
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(file) && !result().rows.empty(); }));
  const auto telemetry = [&] { return result().rows.at(0).telemetry.at(0); };
  EXPECT_THAT(telemetry().throttle, IsEmpty());
  nvml.set("throttle_bits", "0x40");
  nvml.set("temperature_c", "88");
  ASSERT_TRUE(eventually([&] { return telemetry().figures.at("temperature_c") == 88; }));
  ASSERT_TRUE(eventually([&] { return !telemetry().throttle.empty(); }));
  expect_finding("hardware throttling");
}

TEST_F(KeptEvidence, ResumeRunsTheCyclesThatAreLeft) {
  const Arguments flags{"--benchmark_filter=model/(fill|collective)", "--cycles=4", "--resume"};
  const Result whole = passing(2, flags);
  EXPECT_EQ(whole.context.facts.at("cycles_done"), "4");
  const auto fills_after = [&](const Result& cut) {
    scratch.write("result.json", to_json(cut));
    const Finished finished = bench(2, flags);
    EXPECT_THAT(finished, ExitsWith(0));
    EXPECT_EQ(result().context.facts.at("cycles_done"), "4");
    EXPECT_THAT(row_names(result()), ElementsAreArray(row_names(whole)));
    return occurrences(finished.out, "model/fill");
  };
  EXPECT_EQ(fills_after(whole), 0U);
  Result cut = whole;
  cut.complete = false;
  cut.context.facts["cycles_done"] = "2";
  EXPECT_EQ(fills_after(cut), 2U);
  cut.context.facts.erase("cycles_done");
  cut.rows.pop_back();
  EXPECT_EQ(fills_after(cut), 3U);
}

TEST_F(KeptEvidence, AFixtureWithoutAnOutputIsNotValidated) {
  variables.erase("MODEL_MARKER");
  const Arguments flags{"--benchmark_filter=faulty/(no_output|healthy)", "--resume"};
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(bench(1, flags).out, AllOf(HasSubstr("NOT CHECKED"), Not(HasSubstr("validated"))));
    EXPECT_THAT(result().warnings, Contains(StartsWith("faulty/no_output")));
    EXPECT_THAT(run_assay({"check", file}), ExitsWith(3));
  }
}

}  // namespace
}  // namespace assay::test
