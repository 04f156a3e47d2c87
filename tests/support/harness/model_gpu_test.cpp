// The harness on model GPUs, whose times are exact.

#include "tests/common/bench.h"
#include "tests/common/fake_nvml.h"

namespace assay::test {
namespace {

using namespace testing;

class ModelGpus : public BenchTest {
 protected:
  ModelGpus() {
    program = build_path("tests/faulty_bench");
    variables.merge(nvml.variables());
    variables["MODEL_MARKER"] = scratch.path("marker");
    nvml.set("ecc_uncorrected", "1", {.once_exists = scratch.path("marker")});
  }

  FakeNvml nvml;
};

TEST_F(ModelGpus, ANewFamilyDescribesItselfAndIsJudgedComparedAndPlotted) {
  const Arguments fill{"--benchmark_filter=model/fill"};
  const Row sound = passing(4, fill).rows.at(0);
  EXPECT_EQ(sound.description.value().scope, Scope::device);
  EXPECT_EQ(sound.description.value().component, Component::memory);
  EXPECT_EQ(sound.counters.at("peak_pct"), 80);  // of the bytes, though it counts FLOPs too
  EXPECT_EQ(sound.rank_counters.at(3).at("own_rank"), 3);
  EXPECT_THAT(read_file(file), HasSubstr(R"("parameters":{"bytes":1000000})"));
  const std::string before = scratch.write("before.json", read_file(file));

  const Finished drill = bench(4, fill + Arguments{"--inject=slow:2"});
  EXPECT_THAT(drill, ExitsWith(0));
  EXPECT_THAT(drill.out, HasSubstr("PASSED (drill)"));
  EXPECT_THAT(result().rows.at(0).rank_times_ns, ElementsAre(1e4, 1e4, 2e4, 1e4));
  EXPECT_THAT(result().rows.at(0).rank_best_times_ns, ElementsAre(1e4, 1e4, 2e4, 1e4));

  const Finished check = run_assay({"check", file});
  EXPECT_THAT(check, ExitsWith(1));
  EXPECT_THAT(check.out, AllOf(HasSubstr("GPU 2"), HasSubstr("model/fill")));
  EXPECT_THAT(run_assay({"compare", before, file}), ExitsWith(1));
  run_assay({"report", file, "-o", scratch.path("report.html")});
  EXPECT_THAT(read_file(scratch.path("report.html")), ContainsRegex("<svg.*model/fill"));
}

TEST_F(ModelGpus, APresetMeasuresASlowFigureAgainUntilTwoReadingsAgree) {
  using Times = std::vector<double>;
  for (const auto& [fates, again, verdict] : {std::tuple{"-", Times{}, "healthy"},
                                              {"ss", Times{2e4}, "Action: drain"},
                                              {"s--", Times{1e4, 1e4}, "healthy"},
                                              {"s-s", Times{1e4, 2e4}, "Action: drain"}}) {
    variables["MODEL_FATES"] = fates;
    const Row row = passing(3, {"--preset=prolog"}).rows.at(0);
    EXPECT_EQ(row.rank_times_ns.at(2), fates[0] == 's' ? 2e4 : 1e4) << fates;
    const auto own = std::ranges::find(row.retests, std::vector{2}, &Retest::ranks);
    EXPECT_EQ(own == row.retests.end() ? Times{} : own->times_ns, again) << fates;
    EXPECT_THAT(run_assay({"check", file}).out, HasSubstr(verdict)) << fates;
  }
}

TEST_F(ModelGpus, AFilterAloneMeasuresOnceAndWrongDataInARetestCounts) {
  variables["MODEL_FATES"] = "sw";
  EXPECT_THAT(passing(3, {"--benchmark_filter=model/fill"}).rows.at(0).retests, IsEmpty());
  EXPECT_THAT(run_assay({"check", file}).out, HasSubstr("Action: retest"));

  EXPECT_THAT(bench(3, {"--preset=prolog"}), ExitsWith(1));
  EXPECT_THAT(result().failures, ElementsAre(Field(&Failure::rank, 2)));
  EXPECT_THAT(run_assay({"check", file}).out, HasSubstr("GPU 2: wrong data"));
}

TEST_F(ModelGpus, PairsNameTheSlowRankAndNoOther) {
  const Arguments pairs{"--benchmark_filter=model/collective", "--groups=pairs"};
  const Result sound = passing(4, pairs);
  EXPECT_THAT(sound.suspects, IsEmpty());
  EXPECT_THAT(row_named(sound, "/groups:pairs/").groups, SizeIs(6));

  const Finished finished = bench(5, pairs + Arguments{"--inject=slow:2"});
  EXPECT_THAT(finished, ExitsWith(1));
  EXPECT_THAT(finished.out, HasSubstr("Suspect: rank 2 "));
  EXPECT_THAT(result().suspects, ElementsAre(Field(&Suspect::ranks, ElementsAre(2)))) << finished;
  const Finished checked = run_assay({"check", file});
  EXPECT_THAT(checked, ExitsWith(1));
  EXPECT_THAT(checked.out, HasSubstr("GPU 2"));
}

TEST_F(ModelGpus, ARetestOfASlowLinkLeavesOutNoPairWhoseDataIsChecked) {
  const Finished finished =
      bench(4, {"--benchmark_filter=model/links", "--sizes=64M", "--inject=slow:1"});
  EXPECT_THAT(finished, ExitsWith(1));
  EXPECT_THAT(result().failures, IsEmpty());
  EXPECT_THAT(result().rows.at(0).retests, SizeIs(4 * 3));
  EXPECT_THAT(result().suspects, ElementsAre(Field(&Suspect::ranks, ElementsAre(1)))) << finished;
}

TEST_F(ModelGpus, WrongDataInARetestEndsTheRetests) {
  variables["MODEL_FATES"] = "sww";
  EXPECT_THAT(bench(3, {"--preset=prolog"}), ExitsWith(1));
  EXPECT_THAT(result().failures, SizeIs(1));
}

TEST_F(ModelGpus, ARetestComesBeforeTheSoakAndTheNextCycle) {
  const Arguments fill{"--preset=acceptance", "--benchmark_filter=model.fill", "--soak=0.3s"};
  for (const Arguments& flags : {fill, {"--preset=prolog", "--cycles=2"}}) {
    variables["MODEL_FATES"] = "s--ss";
    const Row row = passing(3, flags).rows.at(0);
    EXPECT_THAT(row.retests, AllOf(SizeIs(3), Each(Field(&Retest::times_ns, Each(1e4)))));
  }
}

TEST_F(ModelGpus, ARetestThatCannotRunLeavesTheFirstFigures) {
  variables["MODEL_FATES"] = "su";
  const Result all = passing(3, {"--preset=prolog"});
  EXPECT_THAT(all.rows, ElementsAre(Field(&Row::retests, IsEmpty())));
  EXPECT_THAT(all.unavailable, Each(Field(&Skipped::name, Not(StartsWith("model/")))));
}

TEST_F(ModelGpus, AProcessThatSlowsTheRetestDrainsNoGpu) {
  nvml.set("ecc_uncorrected", "0");
  nvml.set("processes", "2", {.once_exists = scratch.path("marker")});
  variables["MODEL_FATES"] = "sn";
  passing(3, {"--preset=prolog"});
  EXPECT_THAT(run_assay({"check", file}).out, HasSubstr("Action: retest"));
}

// The memory test may leave out more of a GPU that is known to have no other process.
TEST_F(ModelGpus, TheLastCountOfProcessesStandsOnceAPeerIsOpen) {
  nvml.set("ecc_uncorrected", "0");
  nvml.set("processes", "2", {.once_exists = scratch.path("marker")});
  variables["MODEL_FATES"] = "-p";
  EXPECT_THAT(row_named(passing(1, {}), "fill").telemetry.at(0).figures,
              Contains(Pair("other_processes", 0)));
}

TEST_F(ModelGpus, AFailedCaseKeepsItsMismatchAndTelemetry) {
  EXPECT_THAT(bench(2, {"--benchmark_filter=model/fill", "--inject=wrong:1"}), ExitsWith(1));
  const Failure failure = result().failures.at(0);
  EXPECT_THAT(failure.telemetry, SizeIs(2));
  ASSERT_THAT(failure.mismatches, SizeIs(1));
  const Mismatch& mismatch = failure.mismatches[0];
  EXPECT_EQ(mismatch.rank, 1);
  EXPECT_EQ(mismatch.device, 1);
  EXPECT_EQ(mismatch.expected_bits, 6U);
  EXPECT_EQ(mismatch.actual_bits, 7U);
  EXPECT_TRUE(mismatch.address.has_value());
  EXPECT_THAT(failure.reason, Not(HasSubstr("never written")));

  EXPECT_THAT(bench(1, {"--benchmark_filter=model/fill", "--inject=omit:0"}), ExitsWith(1));
  EXPECT_THAT(result().failures.at(0).reason, HasSubstr("never written"));
}

TEST_F(ModelGpus, AnUncorrectedEccErrorIsWrongData) {
  for (const std::string when : {"ecc_in_check", "ecc_in_launch"}) {
    std::filesystem::remove(scratch.path("marker"));
    EXPECT_THAT(bench(1, {"--benchmark_filter=model/" + when}), ExitsWith(1));
    const Failure failure = result().failures.at(0);
    EXPECT_THAT(failure.reason, HasSubstr("1 uncorrected ECC error"));
    EXPECT_EQ(failure.telemetry.at(0).figures.at("ecc_uncorrected"), 1);
  }
}

TEST_F(ModelGpus, InterleavedRepetitionsAreAllKeptWithTheirTelemetry) {
  const Result all = passing(1, {"--benchmark_min_time=0.001", "--benchmark_repetitions=5",
                                 "--benchmark_enable_random_interleaving"});
  EXPECT_THAT(all.rows, SizeIs(2 * (5 + 4)));
  for (const Row& row : all.rows) {
    if (!row.aggregate.empty()) continue;
    EXPECT_GE(static_cast<double>(row.iterations) * row.time_ns, 1e6) << "a probe was reported";
    EXPECT_THAT(row.telemetry, SizeIs(1));
  }
}

TEST_F(ModelGpus, AHoldThatTimesOutIsRecordedAndAffectsOnlyItsCase) {
  const Result all = passing(1, {});
  EXPECT_THAT(row_named(all, "waits").details, Contains(Pair("warning", HasSubstr("timed out"))));
  EXPECT_EQ(row_named(all, "waits").counters.at("held_launches"), 1);
  EXPECT_THAT(all.warnings, Contains(StartsWith("model/waits")));
  EXPECT_THAT(row_named(all, "fill").details, Not(Contains(Key("warning"))));
  EXPECT_GT(row_named(all, "fill").counters.at("held_launches"), 3);
}

TEST_F(ModelGpus, RanksThatCommunicateTuneAndSoakInStep) {
  const Arguments together{"--benchmark_filter=model/together"};
  EXPECT_THAT(passing(2, together).rows.at(0).details,
              Contains(Pair("algorithm", HasSubstr("the fastest of"))));
  EXPECT_THAT(passing(2, together + Arguments{"--soak=0.3s"}).rows.at(0).series, SizeIs(2));
  EXPECT_THAT(bench(2, together + Arguments{"--soak=0.3s", "--inject=wrong:1"}), ExitsWith(1));
  EXPECT_TRUE(result().complete);
}

TEST_F(ModelGpus, AFixtureThatAsksForAnAbsentGpuIsUnavailable) {
  variables.erase("MODEL_MARKER");
  EXPECT_THAT(passing(1, {"--benchmark_filter=faulty/(needs_gpu|healthy)"}).unavailable,
              Contains(Field(&Skipped::reason, HasSubstr("needs a GPU"))));
}

}  // namespace
}  // namespace assay::test
