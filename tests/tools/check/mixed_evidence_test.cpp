// Faults beside each other, and beside differences that are no fault.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/tools/check/checked.h"
#include "tests/tools/check/modelled_node.h"

namespace assay::test {
namespace {

using namespace testing;

Result failing(const std::string& host, int rank, Failure::Kind kind,
               const std::string& model = "NVIDIA H100 80GB HBM3") {
  Result result = h100_node(host, model);
  result.failures = {{result.rows[kMemtest].run_name, rank, "bit", kind}};
  if (kind == Failure::Kind::wrong) result.failures[0].mismatches = {{.address = 64, .rank = rank}};
  result.rows.pop_back();
  return result;
}

TEST(MixedEvidence, TwoBadCardsAreNoFaultOfTheSoftware) {
  const Checked two({failing("a", 1, Failure::Kind::wrong), failing("b", 5, Failure::Kind::wrong)});
  EXPECT_EQ(two.action(), Action::return_to_vendor);
  EXPECT_EQ(two.to_drain(), "a,b\n");
}

TEST(MixedEvidence, AnErrorOnMostNodesOfOneModelDrainsNone) {
  std::vector<Result> fleet{h100_node("sound", kUnlistedGpu)};
  for (const char* host : {"a", "b", "c"}) {
    fleet.push_back(failing(host, 0, Failure::Kind::error, kUnlistedGpu));
    for (const char* other : {"1", "2"}) fleet.push_back(h100_node(std::string(host) + other));
  }
  const Checked checked(fleet);
  EXPECT_EQ(checked.exit_code(), ExitCode::bad_verdict);
  EXPECT_THAT(to_text(checked), StartsWith("a,b,c: GPU 0: error. Action: retest"));
}

TEST(MixedEvidence, ASlightlyLowPowerLimitExplainsNoLargeLoss) {
  Result capped = h100_node("a");
  capped.ranks[3].figures["power_limit_w"] = 650;
  Result job = h100_node("a");
  for (RankInfo rank : h100_node("b").ranks) {
    rank.rank += 8;
    job.ranks.push_back(rank);
  }
  job.ranks[3].figures["power_limit_w"] = 650;
  job.rows = {row_at_rates("nccl/all_reduce/cuda/f32/op:sum/bytes:8589934592/ranks:16/manual_time",
                           "busbw_GBps", 1.6e10, std::vector(16, 180.0))};
  EXPECT_EQ(Checked({capped, h100_node("b"), job}).nodes.at(1).verdict, NodeState::suspect);

  capped.rows[kMemory].rank_times_ns[3] *= 2;
  EXPECT_THAT(to_text(Checked({confirmed(capped)})),
              StartsWith("a: GPU 3: different power limit; GPU 3: slow memory. Action: drain"));
}

TEST(MixedEvidence, SeveralFaultsDoNotPassForNoise) {
  std::vector<Result> fleet;
  for (const char* host : {"a", "b", "c", "d"})
    fleet.push_back(node(host, {100, 94, 89, 83, 77, 71, 66, 60}));
  EXPECT_THAT(Checked(fleet).named(), IsSupersetOf({"a GPU 7", "d GPU 7"}));
}

TEST(MixedEvidence, HostsOfAnotherCpuAreNoReferenceForWhatWaitsForTheHost) {
  const auto fleet = [](const std::string& cpu_of_the_fast) {
    std::vector<Result> all;
    for (int i = 0; i < 6; ++i) {
      Result& result = all.emplace_back(h100_node(std::to_string(i)));
      for (RankInfo& rank : result.ranks) rank.facts["cpu"] = i < 2 ? cpu_of_the_fast : "Xeon";
      if (i >= 2) slow_down(result.rows[kCopy], 1.8);
    }
    return all;
  };
  EXPECT_EQ(Checked(fleet("EPYC")).exit_code(), ExitCode::passed);
  EXPECT_EQ(Checked(fleet("Xeon")).exit_code(), ExitCode::bad_verdict);
}

TEST(MixedEvidence, StallsShowInAUnitThatVariesBetweenLaunches) {
  Result result = h100_node();
  Row& unit = result.rows[kUnit];
  unit.description = {Scope::device, Component::compute, Steadiness::variable};
  unit.rank_best_times_ns = unit.rank_times_ns;
  unit.rank_times_ns[3] *= 1.25;
  EXPECT_THAT(Checked({result}).named(), ElementsAre("n GPU 3"));
}

TEST(MixedEvidence, SoundRetestsClearASoakThatDippedOnce) {
  Result result = node("n", {100, 100, 100, 100});
  Row& soak = result.rows[0] = row_at_rates("soak/triad/cuda/f32/bytes:8/seconds:9/manual_time",
                                            "GBps", 1e8, {100, 100, 100, 95});
  soak.counters["sustained_GBps"] = 90;
  for (int rank = 0; rank < 4; ++rank)
    soak.series.push_back({rank, {{{"GBps", 100}}, {{"GBps", rank == 3 ? 90 : 100}}}});
  EXPECT_EQ(Checked({result}).action(), Action::retest);
  soak.retests = {{{3}, {1e6, 1e6}}};
  EXPECT_EQ(Checked({result}).action(), Action::none);
  soak.retests = {{{3}, {1e8 / 95}}};
  EXPECT_EQ(Checked({result}).action(), Action::drain);
}

}  // namespace
}  // namespace assay::test
