// The rules that set nodes and jobs against each other.

#include <functional>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/tools/check/checked.h"
#include "tests/tools/check/modelled_node.h"
#include "tests/tools/sample_results.h"

namespace assay::test {
namespace {

using namespace testing;

Result fabric_of(int hosts, double busbw) {
  Result job = launch({});
  for (int host = 0; host < hosts; ++host) {
    for (RankInfo rank : h100_node("n" + std::to_string(host)).ranks) {
      rank.rank = static_cast<int>(job.ranks.size());
      job.ranks.push_back(rank);
    }
  }
  job.rows = {row_at_rates(
      fmt::format("nccl/all_reduce/cuda/f32/op:sum/place:out/bytes:8589934592/ranks:{}/manual_time",
                  8 * hosts),
      "busbw_GBps", 1.7e10, {busbw})};
  return job;
}

TEST(Rules, AFabricIsJudgedByItsNicsAndItsSlownessDrainsNoNode) {
  EXPECT_EQ(Checked({fabric_of(4, 360)}).verdict, NodeState::healthy);
  const Checked slow({fabric_of(4, 60)});
  EXPECT_THAT(to_text(slow), StartsWith("n[0-3]: job on n[0-3]: slow network. Action: retest\n"));
  Labels left_out;
  EXPECT_EQ(to_host_list(slow, left_out), "");

  Result explained = fabric_of(4, 60);
  explained.health = {{"port", "n2", "mlx5_0:1", {}, {}, {{"state", 4}}, {{"state", 1}}}};
  const Checked one({explained});
  EXPECT_EQ(to_host_list(one, left_out), "n2\n");
  EXPECT_EQ(one.status(NodeComponent::network, 0), Status::not_judged);

  Result unknown = fabric_of(4, 3);
  for (RankInfo& rank : unknown.ranks) rank.figures.clear();
  EXPECT_THAT(Checked({unknown}).without_reference, Contains("n0: network"));
}

TEST(Rules, NodesAreSetAgainstEachOtherTheBaselineAndTheOrder) {
  Result seven = h100_node("c");
  seven.ranks.pop_back();
  seven.health.clear();
  Result other = h100_node("b");
  other.environment["driver"] = "570";
  for (RankInfo& rank : other.ranks) rank.figures["rdma_ports"] = 7;
  const Checked fleet({h100_node("a"), other, seven});
  EXPECT_THAT(to_text(fleet),
              AllOf(HasSubstr("b: RDMA port down or slow."), HasSubstr("c: missing GPU."),
                    HasSubstr("b has driver 570"), HasSubstr("1 of 3 nodes")));
  EXPECT_EQ(Checked({seven}).verdict, NodeState::healthy);
  EXPECT_EQ(Checked({seven}, {h100_node()}).verdict, NodeState::incomplete);
  EXPECT_EQ(Checked({seven}, {}, {.order = {.gpus = 8}}).verdict, NodeState::suspect);
  EXPECT_EQ(Checked({h100_node()}, {}, {.order = {.model = "NVIDIA H200"}}).verdict,
            NodeState::suspect);
  EXPECT_EQ(Checked({h100_node("a.example")}, {}, {.order = {{"a"}, 8, 8}}).verdict,
            NodeState::healthy);
  EXPECT_THAT(to_text(Checked({h100_node("a1")}, {}, {.order = {{"a1", "a2", "a3"}}})),
              StartsWith("a[2-3]: no result. Action: retest\n"));
}

TEST(Rules, ANodeWithNoGpuIsNeverHealthyAmongThoseThatHaveThem) {
  Result bare = launch({{"mpi/barrier/host/none/ranks:1/manual_time", 100}});
  bare.ranks = {{0, "bare"}};
  bare.unavailable = {{"cuda", "no device"}};
  EXPECT_THAT(Checked({h100_node(), bare}).named(), ElementsAre("bare"));
  Result twin = bare;
  twin.ranks[0].host = "twin";
  EXPECT_EQ(Checked({bare, twin}).verdict, NodeState::no_reference);
  EXPECT_EQ(Checked({bare}, {twin}).verdict, NodeState::healthy);
}

TEST(Rules, BurstsMeetBurstsAndALargeCollectiveHasTheFloorOfAGemm) {
  Result longer = h100_node();
  longer.rows[kGemm].iterations = 1000;
  slow_down(longer.rows[kGemm], 1.15);
  longer.rows[kGemm].counters["best_time"] /= 1.15;
  EXPECT_EQ(Checked({longer}, {h100_node("golden")}).verdict, NodeState::healthy);
  slow_down(longer.rows[kAllReduce], 1.12);
  EXPECT_EQ(Checked({longer}, {h100_node("golden")}).status(NodeComponent::gpu_links),
            Status::failed);
}

TEST(Rules, TheSpreadOfAllCasesKeepsNoiseFromAccusingAndASlowMajorityIsFound) {
  std::mt19937 random(5);
  const auto alarms = [&](int gpus, double noise, double first_share) {
    int count = 0;
    for (int trial = 0; trial < 100; ++trial) {
      Result result = node("n", std::vector<double>(gpus, 1));
      result.rows.clear();
      for (int i = 0; i < 16; ++i) {
        std::vector<double> rates(gpus);
        for (double& rate : rates)
          rate = 100 * std::exp(std::normal_distribution(0.0, noise)(random));
        if (i == 0) rates[0] *= first_share;
        result.rows.push_back(
            row_at_rates(fmt::format("own/op{}/cuda/f32/manual_time", i), "GBps", 1e8, rates));
      }
      describe_cases(result);
      Fleet fleet;
      fleet.add("file", result);
      count += assess(fleet, {}).has(Severity::fault) ? 1 : 0;
    }
    return count;
  };
  for (const int gpus : {2, 4, 8, 40}) EXPECT_LE(alarms(gpus, 0.03, 1), 8) << gpus;
  EXPECT_GE(alarms(8, 0.01, 0.88), 95);
  EXPECT_THAT(Checked({node("n", {100, 70, 70, 70, 70, 70, 70, 70})}).named(), SizeIs(7));
}

TEST(Rules, AFewFastJobsOrGpusShowThatAllTheOthersAreSlow) {
  std::vector<Result> jobs;
  for (const double busbw : {360, 140, 140, 140}) {
    Result& job = jobs.emplace_back(fabric_of(2, busbw));
    for (RankInfo& rank : job.ranks) rank.host += fmt::format("-{}", jobs.size());
    for (RankInfo& rank : job.ranks) rank.facts["uuid"] += rank.host;
  }
  EXPECT_THAT(Checked(jobs).faults(), SizeIs(3));
  std::vector<Result> nodes{node("fast", {100, 100})};
  for (int i = 0; i < 15; ++i) nodes.push_back(node(std::to_string(i), {65, 65}));
  EXPECT_THAT(Checked(nodes).named(), SizeIs(30));
}

TEST(Rules, ASecondHostDoesNotHideASlowCopyNorDoesOneNameMakeTwoHostsOne) {
  const auto copying = [](const std::string& host, const std::vector<double>& rates) {
    Result result = node(host, rates);
    result.rows = {
        row_at_rates("copy/h2d/cuda/pinned/bytes:536870912/manual_time", "GBps", 5.4e8, rates)};
    return result;
  };
  const Result slow = copying("a", {50, 50, 50, 38});
  EXPECT_THAT(Checked({slow, copying("b", {50, 50, 50, 50})}).named(), ElementsAre("a GPU 3"));
  Result namesake = copying("vm", {41});
  namesake.ranks[0].facts["uuid"] = "another";
  EXPECT_EQ(Checked({copying("vm", {50}), namesake}).verdict, NodeState::healthy);
}

TEST(Rules, OfANodesRunsTheWorstEquipmentCountsAndAReplacedGpuCountsOnce) {
  Result worse = h100_node("a");
  worse.ranks[1].facts["ecc"] = "off";
  EXPECT_THAT(Checked({worse, h100_node("a")}).named(), ElementsAre("a GPU 1"));
  Result replaced = h100_node("a");
  replaced.ranks[1].facts["uuid"] = "new";
  EXPECT_EQ(Checked({h100_node("a"), replaced, h100_node("b")}).verdict, NodeState::healthy);

  const auto on = [](const char* date, const std::string& host, int gpus) {
    Result result = h100_node(host);
    result.ranks.resize(gpus);
    result.health.clear();
    for (Row& row : result.rows) row.rank_times_ns.resize(gpus);
    result.context.facts["date"] = date;
    return result;
  };
  const char* monday = "2026-01-05T00:00:00+00:00";
  const char* tuesday = "2026-01-06T00:00:00+00:00";
  EXPECT_EQ(Checked({on(tuesday, "a", 7), on(monday, "a", 8)}, {}, {.order = {.gpus = 8}}).verdict,
            NodeState::incomplete);
  EXPECT_EQ(Checked({on(tuesday, "a", 8), on(monday, "a", 7)}, {}, {.order = {.gpus = 8}}).verdict,
            NodeState::healthy);
  for (const auto& [gpus, suspects] : {std::pair{7, 4}, {4, 0}}) {
    std::vector<Result> nodes{on(monday, "a", 8)};
    for (const char* host : {"b", "c", "d", "e"}) nodes.push_back(on(monday, host, gpus));
    EXPECT_THAT(Checked(nodes).named(), SizeIs(suspects));
  }
}

}  // namespace
}  // namespace assay::test
