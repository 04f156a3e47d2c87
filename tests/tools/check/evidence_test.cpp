// How sure a finding is, and so what it calls for.

#include <functional>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/core/results/result_json.h"
#include "tests/common/scratch.h"
#include "tests/tools/check/checked.h"
#include "tests/tools/check/modelled_node.h"

namespace assay::test {
namespace {

using namespace testing;

Result with_slow_gpu(ModelRow row, double factor, Result result = h100_node()) {
  Row& slow = result.rows[row];
  slow.rank_best_times_ns = slow.rank_times_ns;
  slow.rank_times_ns[3] *= factor;
  slow.rank_best_times_ns[3] *= factor;
  return result;
}

std::vector<Result> fleet_of(int count, const std::function<void(Result&, int)>& change) {
  std::vector<Result> fleet;
  for (int i = 0; i < count; ++i) change(fleet.emplace_back(h100_node(fmt::format("n{}", i))), i);
  return fleet;
}

TEST(Evidence, OneSlowReadingIsARetestAndASecondThatAgreesDrains) {
  const Result once = with_slow_gpu(kMemory, 1.2);
  EXPECT_EQ(Checked({once}).action(), Action::retest);
  EXPECT_EQ(Checked({once, once}).action(), Action::retest);  // the same file twice
  EXPECT_EQ(Checked({once}).to_drain(), "");

  EXPECT_EQ(Checked({once, with_slow_gpu(kMemory, 1.21)}).action(), Action::drain);
  EXPECT_EQ(Checked({with_slow_gpu(kMemtest, 1.2, once)}).to_drain(), "n\n");
  EXPECT_EQ(Checked({with_slow_gpu(kGemm, 1.2, once)}).action(), Action::retest);
  Result hot = once;
  hot.rows[kMemory].telemetry[0].throttle = {"sw_thermal"};
  EXPECT_EQ(Checked({hot}).action(), Action::drain);
}

TEST(Evidence, TwoOfThreeReadingsDecide) {
  for (const auto& [again, action] : {std::pair{std::vector{1.2}, Action::drain},
                                      {{1.0, 1.0}, Action::none},
                                      {{1.0, 1.2}, Action::drain}}) {
    for (const ModelRow row : {kMemory, kGemm}) {
      Result result = with_slow_gpu(row, 1.2);
      Retest& retest = result.rows[row].retests.emplace_back(Retest{{3}});
      for (const double factor : again)
        retest.times_ns.push_back(factor * result.rows[row].time_ns);
      EXPECT_EQ(Checked({parse_result(to_json(result))}).action(), action) << row;
    }
  }
}

TEST(Evidence, ALockedClockIsReconfigureAsFarAsItExplainsTheLoss) {
  for (const auto& [factor, action] :
       {std::pair{1.4, Action::reconfigure}, {3.0, Action::retest}}) {
    Result result = with_slow_gpu(kUnit, factor);
    result.rows[kUnit].telemetry = {{3, {{"sm_clock_mhz", 1410}}, {"clock_setting"}}};
    EXPECT_EQ(Checked({result}).action(), action);
  }
}

TEST(Evidence, WhatEveryNodeSharesDrainsNone) {
  const auto slow = [](Result& result, int) {
    for (const ModelRow row : {kGemm, kUnit}) slow_down(result.rows[row], 1.2);
  };
  const auto wrong = [](Result& result, int) {
    result.failures = {{"compute/fma/cuda/f64/manual_time", 0, "bit", {}, {{.sm = 7}}}};
  };
  const auto error = [](Result& result, int) {
    result.failures = {{"gemm/tn/cuda/f8/manual_time", 0, "no kernel", Failure::Kind::error}};
  };
  for (const auto& fault : std::vector<std::function<void(Result&, int)>>{slow, wrong, error}) {
    const Checked everywhere(fleet_of(3, fault));
    EXPECT_EQ(everywhere.exit_code(), ExitCode::bad_verdict);
    EXPECT_EQ(everywhere.action(), Action::retest);
    EXPECT_EQ(everywhere.to_drain(), "");

    const auto on_one = [&](Result& result, int i) {
      if (i == 1) fault(result, i);
      result.rows.push_back(row_at_rates("gemm/tn/cuda/f8/manual_time", "", 1, {1}));
    };
    EXPECT_EQ(Checked(fleet_of(3, on_one)).to_drain(), "n1\n");
  }
}

TEST(Evidence, AUsersOwnKernelNeverDrainsOrGoesToTheVendor) {
  Result result = h100_node();
  result.failures = {
      {"demo/fill/cuda/u8/bytes:9/manual_time", 2, "bit", {}, {{.address = 8, .rank = 2}}}};
  EXPECT_EQ(Checked({result}).action(), Action::retest);
  result.failures[0].name = "memtest/walking_bits/cuda/u64/manual_time";
  EXPECT_EQ(Checked({result}).action(), Action::return_to_vendor);
}

TEST(Evidence, ACaseWithoutARowGoesByItsDescription) {
  Result result = h100_node();
  result.unavailable = {{"demo/scan/cuda/f32/manual_time", "it needs Blackwell"}};
  EXPECT_EQ(Checked({result}).verdict, NodeState::healthy);

  result.failures = {{"soak/pulse/cuda/f16/period_ms:10/seconds:9/manual_time", 0, "SM 7"}};
  EXPECT_EQ(Checked({result}).status(NodeComponent::compute), Status::failed);
  EXPECT_EQ(Checked({result}).status(NodeComponent::memory), Status::passed);
  result.failures[0].description = {Scope::device, Component::host_link, Steadiness::variable};
  EXPECT_EQ(Checked({parse_result(to_json(result))}).status(NodeComponent::host_link),
            Status::failed);
}

TEST(Evidence, TheNodeThatLeftTheDefaultOrTheBaselineIsNamedEvenInTheMajority) {
  const auto capped_from = [](int first) {
    return fleet_of(5, [=](Result& result, int i) {
      for (RankInfo& rank : result.ranks) {
        result.health[rank.rank].before["default_power_limit_w"] = 700;
        rank.figures["power_limit_w"] = i >= first ? 500 : 700;
      }
      if (i >= first) slow_down(result.rows[kGemm], 1.15);
    });
  };
  EXPECT_EQ(Checked(capped_from(1)).to_drain(), "n[1-4]\n");
  EXPECT_EQ(Checked(capped_from(4), {capped_from(0)[0]}).to_drain(), "n[0-3]\n");
  EXPECT_EQ(Checked(capped_from(0)).verdict, NodeState::healthy);
}

TEST(Evidence, StallsShowThoughTheFastestSampleIsSound) {
  for (const ModelRow row : {kMemory, kGemm, kUnit}) {
    Result result = h100_node("n", kUnlistedGpu);
    result.rows[row].rank_best_times_ns = result.rows[row].rank_times_ns;
    for (double& mean : result.rows[row].rank_times_ns) mean *= 1.05;
    EXPECT_EQ(Checked({result}).verdict, NodeState::healthy);
    for (double& mean : result.rows[row].rank_times_ns) mean *= 1.19;
    EXPECT_EQ(Checked({result}).named().size(), 8U) << row;
  }
}

TEST(Evidence, ALoneNodesSustainedRateHasARange) {
  for (const auto& [rate, verdict] :
       {std::pair{690.0, NodeState::healthy}, {600.0, NodeState::suspect}}) {
    Result result = node("n", {1}, "NVIDIA H100 80GB HBM3");
    result.rows = {row_at_rates("soak/gemm_tn/cuda/bf16/m:8192/n:8192/k:8192/seconds:9/manual_time",
                                "TFLOPS", 1.1e9, {rate})};
    result.rows[0].counters["sustained_TFLOPS"] = rate;
    EXPECT_EQ(Checked({result}).verdict, verdict);
  }
}

Result with_links(const std::vector<double>& shares, int slow_gpu) {
  Result result = h100_node();
  for (const double share : shares) {
    Row& row = result.rows.emplace_back(row_at_rates(
        "link/write/cuda/sm/bytes:134217728/ranks:8/manual_time", "GBps", 134217728, {370}));
    row.details["pairs"] = "one at a time";
    for (int a = 0; a < 8; ++a) {
      for (int b = 0; b < 8; ++b) {
        const double time =
            row.time_ns / (slow_gpu < 0 || a == slow_gpu || b == slow_gpu ? share : 1);
        if (a != b) row.groups.push_back({{a, b}, time, time});
      }
    }
  }
  return result;
}

TEST(Evidence, RanksOnOneGpuCrossNoLinkThatCouldPass) {
  Result result = with_links({1}, -1);
  result.rows.erase(result.rows.begin(), result.rows.end() - 1);
  EXPECT_EQ(Checked({result}).status(NodeComponent::gpu_links), Status::passed);
  for (int rank = 1; rank < 8; ++rank) {
    result.ranks[rank] = result.ranks[0];
    result.ranks[rank].rank = rank;
  }
  EXPECT_EQ(Checked({result}).status(NodeComponent::gpu_links), Status::not_judged);
}

TEST(Evidence, TheRealAcceptanceOfASoundCardPasses) {
  const Result result = read_result(source_path("tests/data/release-1.2.json"));
  EXPECT_EQ(Checked({result}).verdict, NodeState::healthy);
}

TEST(Evidence, NvlinkHasAFloorAndTheThresholdReachesIt) {
  EXPECT_EQ(Checked({with_links({0.95}, -1)}).verdict, NodeState::healthy);
  EXPECT_EQ(Checked({with_links({0.85}, -1)}).to_drain(), "n\n");
  EXPECT_THAT(Checked({with_links({0.9}, 3)}).named(), ElementsAre("n GPU 3"));
  EXPECT_THAT(Checked({with_links({0.9}, 3)}, {}, {.threshold = 0.15}).named(), IsEmpty());

  Result reducing = h100_node();
  reducing.rows[kAllReduce] =
      row_at_rates("nccl/all_reduce/cuda/f32/op:sum/place:out/bytes:8589934592/ranks:8/manual_time",
                   "busbw_GBps", 1.5e10, {284});
  EXPECT_EQ(Checked({reducing}).status(NodeComponent::gpu_links), Status::failed);
}

TEST(Evidence, ALinkThatIsSlowInSomeRepetitionsIsFoundAndOneDisturbanceIsNot) {
  EXPECT_THAT(Checked({with_links({0.5, 1, 1, 1, 0.5}, 3)}).named(), ElementsAre("n GPU 3"));
  EXPECT_THAT(Checked({with_links({1, 0.5, 1}, 3)}).named(), IsEmpty());
  EXPECT_THAT(Checked({with_links({1, 1, 0.5, 1, 1, 1, 1, 0.5, 1, 1}, 3)}).named(), SizeIs(1));
}

TEST(Evidence, ASuspectThatTheRunRecordedIsNeverDropped) {
  Result result = with_links({0.5}, 3);
  result.suspects = {{result.rows.back().run_name, Suspect::Kind::rank, {3}, "n", "it is slow"}};
  EXPECT_THAT(Checked({result}).faults(), SizeIs(1));
  result.rows = with_links({1}, 3).rows;
  EXPECT_THAT(Checked({result}).named(), ElementsAre("n GPU 3"));
}

TEST(Evidence, ALikeBaselineOutranksAGenericFloorButNotTheChipsOwn) {
  const auto slow_in = [](ModelRow row, const std::string& host) {
    Result result = h100_node(host);
    slow_down(result.rows[row], 6);
    return result;
  };
  EXPECT_EQ(Checked({slow_in(kCopy, "n")}).verdict, NodeState::suspect);
  EXPECT_EQ(Checked({slow_in(kCopy, "n")}, {slow_in(kCopy, "golden")}).verdict, NodeState::healthy);
  EXPECT_EQ(Checked({slow_in(kMemory, "n")}, {slow_in(kMemory, "golden")}).verdict,
            NodeState::suspect);
}

TEST(Evidence, TheReaderCorrectsWhatRelease11CalledSteady) {
  for (const auto& [release, verdict] :
       {std::pair{"1.1.0", NodeState::healthy}, {"1.2.0", NodeState::suspect}}) {
    Result result = h100_node();
    result.environment["assay"] = release;
    result.rows.push_back(row_at_rates("compute/atomic/cuda/u32/manual_time", "GBps", 3e8,
                                       {286, 286, 286, 234, 286, 286, 286, 286}));
    EXPECT_EQ(Checked({result}).verdict, verdict);
  }
}

TEST(Evidence, TheSlowerKernelsOfRelease11MakeNoNodeSuspect) {
  const auto node = [](const std::string& host, const char* release, double fma, double scatter) {
    Result result = h100_node(host);
    result.environment["assay"] = release;
    result.rows.push_back(
        row_at_rates("compute/fma/cuda/f16/manual_time", "TFLOPS", 1e8, std::vector(8, fma)));
    result.rows.push_back(
        row_at_rates("compute/scatter/cuda/u32/manual_time", "GBps", 3e8, std::vector(8, scatter)));
    return result;
  };
  EXPECT_EQ(Checked({node("old", "1.1.0", 99, 488), node("new", "1.2.0", 132, 577)}).verdict,
            NodeState::healthy);
}

}  // namespace
}  // namespace assay::test
