#include <gmock/gmock.h>

#include "tests/tools/check/checked.h"
#include "tests/tools/sample_results.h"

namespace assay {
namespace {

using test::Labels;
using test::node;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kH200 = "NVIDIA H200";

test::Checked check(const std::vector<Result>& results, const std::vector<Result>& baselines = {}) {
  return test::Checked(results, baselines);
}

Labels named(const test::Checked& checked) { return checked.named(); }

TEST(Check, AmongEightRealH200sNamesExactlyTheOneThatIsLowered) {
  const std::vector<double> rates{4233.5, 4205.9, 4176.9, 4102.8, 4117.3, 4113.6, 4111.8, 4226.8};
  EXPECT_EQ(check({node("n", rates, kH200)}).verdict, NodeState::healthy);
  for (std::size_t gpu = 0; gpu < rates.size(); ++gpu) {
    std::vector<double> lowered = rates;
    lowered[gpu] *= 0.85;
    const test::Checked assessment = check({node("n", lowered, kH200)});
    ASSERT_EQ(assessment.faults().size(), 1U);
    EXPECT_EQ(assessment.faults()[0].place->device, gpu);
    EXPECT_FLOAT_EQ(*assessment.faults()[0].value, lowered[gpu]);
    // The fourth fastest of the eight.
    EXPECT_FLOAT_EQ(*assessment.faults()[0].expected, rates[gpu] > 4150 ? 4117.3 : 4176.9);
  }
}

TEST(Check, ImportedRowsOfDifferentDevicesAreSiblings) {
  Result log = test::launch({});
  for (const auto& [device, rate] : {std::pair{0, 4000.0}, {1, 3300}, {2, 4050}, {1, 3310}}) {
    log.rows.push_back(test::row_at_rates(test::kTriad, "GBps", 6e8, {rate}));
    log.rows.back().device = device;
  }
  EXPECT_THAT(named(check({log})), ElementsAre("0 GPU 1"));
}

TEST(Check, GoesByARowsDescriptionAndNotByItsFamily) {
  Result result = node("n", {100, 100, 50});
  result.rows[0].run_name = "custom/scan/cuda/f32/manual_time";
  EXPECT_THAT(named(check({result})), ElementsAre("n GPU 2"));
  result.rows[0].run_name = test::kTriad;
  result.rows[0].description = {Scope::job, Component::gpu_links, Steadiness::variable};
  EXPECT_THAT(named(check({result})), IsEmpty());
}

TEST(Check, AThrottleReasonOfALaterReleaseDoesNotVanish) {
  Result result = node("n", {100, 100, 50});
  result.rows[0].telemetry = {{2, {}, {"new_reason"}}};
  EXPECT_THAT(check({result}).faults().at(0).cause, HasSubstr("does not know"));
}

TEST(Check, SlowGpusCannotHideEachOther) {
  EXPECT_THAT(named(check({node("n", {100, 85})})), ElementsAre("n GPU 1"));
  EXPECT_THAT(named(check({node("n", {100, 97, 85})})), ElementsAre("n GPU 2"));
  EXPECT_EQ(named(check({node("n", {100, 99, 98, 97, 80, 80, 70, 60})})).size(), 4U);
  EXPECT_EQ(named(check({node("n", {100, 99, 80, 80, 80, 80, 80, 80})})).size(), 6U);
}

TEST(Check, SmallSpreadsFastGpusAndOtherModelsAreNoFinding) {
  EXPECT_EQ(check({node("n", {100, 100, 100, 100, 97})}).verdict, NodeState::healthy);
  EXPECT_EQ(check({node("n", {100, 100, 100, 130})}).verdict, NodeState::healthy);
  EXPECT_EQ(check({node("a", {100, 100, 100}), node("b", {50, 50}, "Acme G0")}).verdict,
            NodeState::healthy);
}

TEST(Check, FindsTheOneSlowGpuOfANoisyFleet) {
  std::mt19937 random(3);
  std::normal_distribution<double> rate(3000, 45);
  std::vector<Result> fleet;
  for (int host = 0; host < 300; ++host) {
    std::vector<double> rates(8);
    for (double& own : rates) own = rate(random);
    if (host == 123) rates[5] = 2550;
    fleet.push_back(node("n" + std::to_string(host), rates));
  }
  EXPECT_THAT(named(check(fleet)), ElementsAre("n123 GPU 5"));
}

TEST(Check, ANodeThatIsSlowThroughoutNeedsABaselineOrARange) {
  const Result slow = node("n", {2000, 2000});
  EXPECT_THAT(named(check({slow})), IsEmpty());
  const test::Checked by_baseline = check({slow}, {node("golden", {2400})});
  ASSERT_EQ(by_baseline.faults().size(), 2U);
  EXPECT_EQ(by_baseline.faults()[0].reason(),
            "2000 GB/s, 16.7% below the 2400 GB/s of the baseline");
  EXPECT_THAT(named(check({slow}, {node("golden", {2400}, "Acme G9")})), IsEmpty());
  EXPECT_EQ(check({node("n", {2000}, kH200)}).faults().at(0).basis, Basis::range);
}

TEST(Check, ACaseThatOthersCouldRunIsNotLostInSilence) {
  const std::string copy = "copy/d2d/cuda/device/bytes:536870912/manual_time";
  Result whole = node("a", {100, 100});
  whole.rows.push_back(test::row_at_rates(copy, "GBps", 5e8, {100, 100}));
  Result lacking = node("b", {100, 100});
  lacking.unavailable = {{"nccl", "no NCCL"}, {copy, "1 GiB is free"}};

  const test::Checked alone = check({lacking});
  EXPECT_EQ(alone.verdict, NodeState::healthy);
  EXPECT_THAT(alone.texts(Severity::warning), ElementsAre(HasSubstr("could not run copy/d2d")));
  EXPECT_THAT(check({whole, lacking}).texts(Severity::gap),
              ElementsAre(HasSubstr("1 GiB is free")));
  EXPECT_EQ(check({lacking}, {whole}).verdict, NodeState::incomplete);
  for (RankInfo& rank : whole.ranks) rank.facts["device_name"] = "Acme G9";
  EXPECT_EQ(check({whole, lacking}).verdict, NodeState::healthy);
  lacking.unavailable.back().rank = 1;
  EXPECT_EQ(check({lacking}).verdict, NodeState::incomplete);
  lacking.unavailable.back() = {"memtest/random/cuda/u64/manual_time", "40 MiB is free"};
  EXPECT_EQ(check({lacking}).verdict, NodeState::incomplete);
}

TEST(Check, APeerCopyIsSetAgainstTheSameLinkOfOtherNodes) {
  const auto bridged = [](const std::string& host, double third) {
    Result result = node(host, {100, 100, 100, 100});
    result.rows.push_back(test::row_at_rates("copy/peer/cuda/device/bytes:536870912/manual_time",
                                             "GBps", 5e8, {270, 22, third, 22}));
    return result;
  };
  EXPECT_THAT(check({bridged("a", 270)}).without_reference, ElementsAre("a: GPU links"));
  Result switched = node("s", {100, 100, 100, 100});
  switched.rows.push_back(test::row_at_rates("copy/peer/cuda/device/bytes:536870912/manual_time",
                                             "GBps", 5e8, {370, 22, 370, 370}));
  EXPECT_THAT(named(check({switched})), ElementsAre("s GPU 1"));
  EXPECT_EQ(check({bridged("a", 270)}, {bridged("golden", 270)}).verdict, NodeState::healthy);
  EXPECT_THAT(named(check({bridged("a", 270), bridged("b", 22)})), ElementsAre("b GPU 2"));
  EXPECT_THAT(named(check({bridged("b", 22)}, {bridged("golden", 270)})), ElementsAre("b GPU 2"));
}

TEST(Check, WithNothingToJudgeBySaysNoReference) {
  Result cached = node("n", {900, 100}, kH200);
  cached.rows[0].details["cached"] = "fits L2";
  Result sanitized = node("n", {900, 100}, kH200);
  sanitized.timings_meaningless = true;
  Result shared_gpu = node("n", {2000, 2000}, kH200);
  shared_gpu.ranks[1] = shared_gpu.ranks[0];
  shared_gpu.ranks[1].rank = 1;
  const Result lone = node("n", {100});
  const std::vector<std::vector<Result>> fleets{
      {lone}, {lone, lone}, {cached}, {sanitized}, {shared_gpu}, {lone, node("m", {4200}, kH200)}};
  for (const auto& fleet : fleets) {
    const test::Checked assessment = check(fleet);
    EXPECT_THAT(to_text(assessment), AllOf(HasSubstr("no reference"), Not(HasSubstr("healthy"))));
    EXPECT_EQ(assessment.exit_code(), ExitCode::incomplete);
  }
}

TEST(Check, GpusThatAllHaveOrdinalZeroAreToldApart) {
  Result bound = node("n", {100, 100, 70});
  for (RankInfo& rank : bound.ranks) rank.device = 0;
  EXPECT_EQ(check({bound}).faults().at(0).place->uuid, "GPU-n-2");
}

TEST(Check, SeesAFaultThatComesAndGoes) {
  const Result good = node("n", {100, 100});
  EXPECT_THAT(check({good, node("n", {100, 60}), good}).faults().at(0).reason(),
              HasSubstr("slow in 1 of 3 runs"));
}

TEST(Check, GivesTheLikelyCauseFromTelemetry) {
  Result result = node("n", {100, 100, 70});
  result.rows.push_back(test::row_at_rates("copy/h2d/cuda/pinned/bytes:536870912/manual_time",
                                           "GBps", 536870912, {50, 25, 50}));
  result.rows[0].telemetry = {{0, {{"sm_clock_mhz", 1900}}},
                              {1, {{"sm_clock_mhz", 1900}}},
                              {2, {{"sm_clock_mhz", 1200}, {"temperature_c", 91}}, {"hw_thermal"}}};
  result.rows[1].telemetry = {{0, {{"pcie_width", 16}}},
                              {1, {{"pcie_generation", 5}, {"pcie_width", 8}}}};
  const test::Checked assessment = check({result});
  EXPECT_THAT(
      assessment.faults(),
      testing::IsSupersetOf(
          {testing::Field(
               &Finding::cause,
               "thermal throttling (hw_thermal), SM clock 1200 MHz against 1900 MHz, 91 °C"),
           testing::Field(&Finding::cause, "PCIe width 8 lanes against 16 lanes")}));
}

TEST(Check, ASlowCollectiveBlamesTheJobAndNotARank) {
  std::vector<Result> fleet;
  for (const auto& [host, rate] : {std::pair{"a", 400.0}, {"b", 200}, {"c", 410}}) {
    fleet.push_back(node(host, {100, 100}));
    fleet.back().rows.push_back(
        test::row_at_rates("nccl/all_reduce/cuda/f32/bytes:1073741824/ranks:2/manual_time",
                           "busbw_GBps", 1e9, {rate, 3 * rate}));
  }
  EXPECT_THAT(named(check(fleet)), ElementsAre("b"));
}

TEST(Check, NamesWhatSlowGroupsShareEvenInADrill) {
  Result result = node("n", {1, 1, 1, 1});
  result.rows = {test::pairs_row(4, -1)};
  EXPECT_EQ(check({result}).verdict, NodeState::healthy);
  result.rows = {test::pairs_row(4, 2)};
  result.drill = "slow:2";
  const test::Checked assessment = check({result});
  ASSERT_EQ(assessment.faults().size(), 1U);
  EXPECT_EQ(assessment.faults()[0].place->rank, 2);
  EXPECT_THAT(to_text(assessment), AllOf(HasSubstr("suspect (drill)"), HasSubstr("slow:2")));
}

TEST(Check, WrongDataAndIncompleteFilesNeverPass) {
  const auto after = [](const std::function<void(Result&)>& damage) {
    Result result = node("n", {100, 100});
    damage(result);
    return check({result}).exit_code();
  };
  EXPECT_EQ(after([](Result& r) { r.failures = {{"a", 1, "bit"}}; }), ExitCode::bad_verdict);
  EXPECT_EQ(after([](Result& r) { r.failures = {{"a", 99, "bit"}}; }), ExitCode::bad_verdict);
  EXPECT_EQ(after([](Result& r) { r.rows[0].telemetry = {{1, {{"ecc_uncorrected", 1}}}}; }),
            ExitCode::bad_verdict);
  EXPECT_EQ(after([](Result& r) { r.complete = false; }), ExitCode::incomplete);
  EXPECT_EQ(after([](Result& r) { r.rows.clear(); }), ExitCode::incomplete);
  EXPECT_EQ(after([](Result& r) { r.rows[0].rank_times_ns[0] = 0; }), ExitCode::incomplete);
  EXPECT_EQ(after([](Result& r) { r.failures = {{"a", 0, "", Failure::Kind::hang}}; }),
            ExitCode::incomplete);
}

TEST(Check, WarnsOfWhatIsOddButNotSlow) {
  Result hot = node("b", {100, 100});
  hot.rows[0].telemetry = {{1, {}, {"sw_thermal"}}};
  hot.checked = false;
  hot.context.facts["imported_from"] = "babelstream";
  EXPECT_THAT(check({node("a", {100, 100}), hot}).texts(Severity::warning),
              ElementsAre(HasSubstr("b GPU 1 showed thermal"), HasSubstr("not checked")));
  Result more = node("a", {100});
  more.rows.push_back(test::row_at_rates("stream/copy/cuda/f32/manual_time", "GBps", 6e8, {100}));
  EXPECT_THAT(check({node("a", {100})}, {more}).texts(Severity::warning),
              ElementsAre(HasSubstr("lack 1 case")));
}

TEST(Check, SetsHostWorkloadsAgainstOtherHostsOnly) {
  const auto on_cpus = [](const std::string& host, const std::vector<double>& rates) {
    Result result = node(host, rates);
    result.rows[0].run_name = "stream/triad/host/f32/bytes:8/manual_time";
    return result;
  };
  EXPECT_EQ(check({on_cpus("a", {100, 50})}).judged, 0U);
  EXPECT_EQ(check({on_cpus("a", {100}), on_cpus("b", {50})}).faults().size(), 1U);
}

}  // namespace
}  // namespace assay
