// A node is accepted only for what was tested and judged.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/core/results/result_json.h"
#include "tests/common/process.h"
#include "tests/tools/check/checked.h"
#include "tests/tools/check/modelled_node.h"

namespace assay::test {
namespace {

using namespace testing;

Result only(ModelRow row, Result result) {
  result.rows = {result.rows[row]};
  return result;
}

TEST(Completeness, ANodeLacksNoComponentThatWasOrderedOrThatItsSiblingsTested) {
  const Result partial = only(kUnit, h100_node("b"));
  EXPECT_EQ(Checked({partial}).verdict, NodeState::healthy);
  EXPECT_THAT(Checked({partial}, {}, {.order = {.gpus = 8}}).texts(Severity::gap),
              ElementsAre(HasSubstr("nothing tested the memory, host link, GPU links of b")));
  const Checked beside({h100_node("a"), partial});
  EXPECT_EQ(beside.nodes.at(0).verdict, NodeState::healthy);
  EXPECT_EQ(beside.nodes.at(1).verdict, NodeState::incomplete);
}

TEST(Completeness, UncheckedDataAndAResumedHangAreIncomplete) {
  Result unchecked = h100_node();
  unchecked.checked = false;
  EXPECT_EQ(Checked({unchecked}).exit_code(), ExitCode::incomplete);
  unchecked.context.facts["imported_from"] = "a log";
  EXPECT_EQ(Checked({unchecked}).exit_code(), ExitCode::passed);

  Result resumed = h100_node();
  resumed.environment["assay"] = "1.1.0";
  resumed.warnings = {
      "resumed after an interruption of the run of 2026-01-01: timed out after 120 s without "
      "progress during timing of " +
      resumed.rows[kGemm].run_name};
  EXPECT_THAT(Checked({resumed}).texts(Severity::gap), ElementsAre(HasSubstr("hung in gemm/")));
}

TEST(Completeness, WhatAssaysOwnLibrariesHoldLeavesANodeComplete) {
  for (const auto& [others, verdict] :
       {std::pair{0, NodeState::healthy}, {1, NodeState::incomplete}}) {
    Result result = node("n", {3120}, "NVIDIA H100 80GB HBM3");
    result.rows = {h100_node().rows[kMemtest]};
    result.rows[0].rank_times_ns.clear();
    result.rows[0].counters["coverage_pct"] = 87.6;
    result.rows[0].telemetry = {{0, {{"other_processes", others}}}};
    EXPECT_EQ(Checked({result}).verdict, verdict);
  }
}

TEST(Completeness, OnlyTheHostsCpuPassesWithoutAReferenceUnlessOneIsRequired) {
  Result host = node("n", {100});
  EXPECT_EQ(Checked({host}).exit_code(), ExitCode::incomplete);
  EXPECT_EQ(Checked({host}, {}, {.require_reference = false}).exit_code(), ExitCode::passed);
  host.rows[0].run_name = "stream/triad/host/f32/bytes:8/manual_time";
  EXPECT_EQ(Checked({host}).exit_code(), ExitCode::passed);
  EXPECT_EQ(Checked({host}, {}, {.require_reference = true}).exit_code(), ExitCode::incomplete);
}

// With --latest, for results of one day each.
Finished check_latest(std::vector<Result> results) {
  const Scratch scratch;
  for (std::size_t day = 0; day < results.size(); ++day) {
    results[day].context.facts["date"] = fmt::format("2026-01-{:02}T00:00:00+00:00", day + 1);
    scratch.write(fmt::format("{}.json", 9 - day), to_json(results[day]));
  }
  return run_assay({"check", scratch.folder(), "--latest"});
}

int latest_of(std::vector<Result> results) { return check_latest(std::move(results)).status; }

TEST(Latest, ALongRunOfOtherCasesOrWithoutTelemetryClearsNothing) {
  Result unchecked = h100_node();
  unchecked.checked = false;
  Result throttled = h100_node();
  throttled.rows[kGemm].telemetry[0].throttle = {"hw_thermal"};
  Result others = h100_node();
  others.rows[kGemm].run_name = "gemm/tn/cuda/bf16/m:8192/n:8192/k:16384/manual_time";
  EXPECT_EQ(latest_of({unchecked, others}), 3);
  Result blind = h100_node();
  for (Row& row : blind.rows) row.telemetry.clear();
  EXPECT_EQ(latest_of({throttled, blind}), 1);
}

TEST(Latest, TheReadingBeforeConfirmsASlowOne) {
  Result slow = h100_node();
  slow.rows[kMemory].rank_times_ns[3] *= 1.3;
  EXPECT_THAT(check_latest({slow, slow}).out, HasSubstr("Action: drain"));
  EXPECT_THAT(check_latest({slow, h100_node(), slow}).out, HasSubstr("Action: retest"));
}

TEST(Latest, AShortRunClearsOnlyWhatItTested) {
  Result slow = h100_node();
  slow_down(slow.rows[kGemm], 1.3);
  Result throttled = h100_node();
  throttled.rows[kGemm].telemetry[0].throttle = {"hw_thermal"};
  Result failed = only(kMemory, h100_node());
  failed.failures = {{h100_node().rows[kGemm].run_name, 3, "no kernel", Failure::Kind::error}};
  Result unfinished = h100_node();
  unfinished.complete = false;
  for (const Result& bad : {slow, throttled, failed, unfinished}) {
    EXPECT_NE(latest_of({bad, only(kUnit, h100_node())}), 0);
    EXPECT_EQ(latest_of({bad, h100_node()}), 0);
    EXPECT_NE(latest_of({h100_node(), bad}), 0);
  }
}

TEST(Latest, OneGpusRunClearsNoOtherGpu) {
  Result slow = h100_node();
  slow.rows[kMemory].rank_times_ns[3] *= 1.3;
  Result of_gpu_0 = node("n", {3120}, "NVIDIA H100 80GB HBM3");
  of_gpu_0.rows[0] = row_at_rates(slow.rows[kMemory].run_name, "GBps", 4.8e9, {3120});
  EXPECT_EQ(latest_of({slow, of_gpu_0}), 1);
}

TEST(Latest, WrongDataStaysUntilTheCardIsReplaced) {
  const auto in_slots = [](Result result) {
    for (RankInfo& rank : result.ranks)
      rank.facts["bus_id"] = fmt::format("0000:{:02}:00.0", rank.rank);
    return result;
  };
  Result wrong = in_slots(h100_node());
  wrong.failures = {{wrong.rows[kMemtest].run_name, 3, "bit"}};
  wrong.rows.pop_back();
  Result later = in_slots(h100_node());
  EXPECT_EQ(latest_of({wrong, later}), 1);
  later.ranks[3].facts["uuid"] = "GPU-new";
  EXPECT_EQ(latest_of({wrong, later}), 0);
}

}  // namespace
}  // namespace assay::test
