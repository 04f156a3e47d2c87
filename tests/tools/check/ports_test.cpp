// The verdicts on the rdma family, with no baseline.

#include <functional>

#include <gmock/gmock.h>

#include "support/core/collectives/rounds.h"
#include "tests/tools/check/checked.h"
#include "tests/tools/check/modelled_node.h"

namespace assay::test {
namespace {

using namespace testing;

class RdmaVerdicts : public Test {
 protected:
  RdmaVerdicts() {
    for (RankInfo& rank : result.ranks) {
      rank.facts.insert(
          {{"nic", fmt::format("mlx5_{}:1", rank.rank)}, {"nic_driver", "mlx5_core"}});
      rank.figures.insert({{"nic_Gbps", 400}, {"nic_link_GBps", 63}, {"nic_distance", 0}});
    }
  }

  void set_all(const char* key, double value) {
    for (RankInfo& rank : result.ranks) rank.figures[key] = value;
  }

  // In Gb/s: every port's but the fourth, and that one's.
  Row& loop_back(const char* where, double usual, double fourth,
                 const char* keys = "bytes:8388608") {
    std::vector<double> rates(result.ranks.size(), usual / 8);
    rates.at(3) = fourth / 8;
    const std::string name =
        fmt::format("rdma/write/{}/u8/{}/via:loopback/manual_time", where, keys);
    return result.rows.emplace_back(row_at_rates(name, "GBps", 8388608, rates));
  }

  Checked checked() const { return Checked({confirmed(result)}); }

  Result result = h100_node("n07");
};

TEST_F(RdmaVerdicts, SoundPortsPassWithNoSecondNode) {
  loop_back("host", 375, 368);
  loop_back("cuda", 390, 385);
  EXPECT_EQ(checked().verdict, NodeState::healthy);
  EXPECT_EQ(checked().status(NodeComponent::network), Status::passed);
}

TEST_F(RdmaVerdicts, APortThatIs15PerCentSlowIsNamed) {
  loop_back("host", 390, 331);
  loop_back("cuda", 390, 331);
  EXPECT_THAT(checked().named(), ElementsAre("n07 port mlx5_3:1"));
  EXPECT_THAT(checked().faults(), Each(Field(&Finding::problem, "slow network")));
  EXPECT_EQ(checked().action(), Action::drain);
}

TEST_F(RdmaVerdicts, ASlowPathToTheGpuIsToldFromASlowPort) {
  loop_back("host", 375, 375);
  loop_back("cuda", 390, 200);
  ASSERT_THAT(checked().faults(), ElementsAre(Field(&Finding::problem, "slow GPUDirect")));
  EXPECT_THAT(checked().faults()[0].cause, StartsWith("the PCIe path to GPU 3"));
  EXPECT_THAT(checked().named(), ElementsAre("n07 port mlx5_3:1"));
}

TEST_F(RdmaVerdicts, ARanksSecondPortHasItsOwnName) {
  result.ranks[3].facts["other_nics"] = "mlx5_11:1";
  loop_back("host", 375, 375);
  loop_back("host", 375, 150, "bytes:8388608/nic:2");
  EXPECT_THAT(checked().named(), ElementsAre("n07 port mlx5_11:1"));
}

TEST_F(RdmaVerdicts, PortsThatAreAllSlowFailAcceptanceButOnlyBrokenOnesTheProlog) {
  loop_back("host", 300, 300, "bytes:4194304");
  EXPECT_EQ(checked().verdict, NodeState::healthy);
  loop_back("host", 300, 300);
  EXPECT_THAT(checked().named(), SizeIs(8));
  result.rows.resize(result.rows.size() - 2);
  loop_back("host", 220, 220, "bytes:4194304");
  EXPECT_THAT(checked().named(), SizeIs(8));
}

TEST_F(RdmaVerdicts, ANarrowerSlotOrAFarCpuLowersWhatIsAsked) {
  loop_back("host", 190, 190);
  set_all("nic_link_GBps", 31.5);
  EXPECT_EQ(checked().verdict, NodeState::healthy);
  set_all("nic_link_GBps", 63);
  set_all("nic_distance", 2);
  loop_back("cuda", 20, 20);
  EXPECT_EQ(checked().verdict, NodeState::healthy);
}

TEST_F(RdmaVerdicts, BuffersOnAnotherCpuMakeNoPortSlow) {
  loop_back("host", 375, 250);
  result.ranks[3].facts["binding"] = "1 thread on CPUs 56 (bound at launch, far from the GPU)";
  EXPECT_THAT(checked().faults(), IsEmpty());
  set_all("nic_distance", 2);  // some are on the port's socket, but in another NUMA node
  EXPECT_THAT(checked().faults(), IsEmpty());
}

TEST_F(RdmaVerdicts, ALoopbackOfUnknownRateNeitherFailsNorPassesTheNetwork) {
  loop_back("host", 1, 1);
  for (const auto& [driver, gbits] :
       {std::pair{"software", 400}, {"bnxt_en", 400}, {"mlx5_core", 25}}) {
    for (RankInfo& rank : result.ranks) rank.facts["nic_driver"] = driver;
    set_all("nic_Gbps", gbits);
    EXPECT_EQ(checked().verdict, NodeState::healthy) << driver;
    EXPECT_EQ(checked().status(NodeComponent::network), Status::not_tested) << driver;
  }
}

TEST_F(RdmaVerdicts, APortThatOthersMayBeUsingIsNotDrained) {
  Row& row = loop_back("host", 375, 100);
  row.rank_counters.resize(8);
  row.rank_counters[3]["other_traffic_pct"] = 60;
  const auto is_warning =
      Contains(AllOf(StartsWith("n07 port mlx5_3:1"), HasSubstr("another job")));
  EXPECT_THAT(checked().faults(),
              ElementsAre(AllOf(Field(&Finding::action, Action::retest),
                                Field(&Finding::cause, "other traffic on the port"))));

  row.rank_counters[3] = {{"lost_packets", 9}};
  EXPECT_THAT(checked().faults(), ElementsAre(Field(&Finding::cause, "lost packets")));

  for (Health& health : result.health) {  // other jobs have half of the node
    if (health.kind == "node")
      health.after = health.before = {{"gpus_on_bus", 16}, {"gpus_working", 16}};
  }
  EXPECT_THAT(checked().faults(), IsEmpty());
  EXPECT_THAT(checked().texts(Severity::warning), is_warning);
}

TEST_F(RdmaVerdicts, LoopbackStandsInWhereANodesNicsCannotReachEachOther) {
  result.failures.push_back(
      {"nccl/all_reduce/cuda/f32/op:sum/place:out/bytes:1073741824/ranks:8/via:network/manual_time",
       0, "remote process exited or there was a network error", Failure::Kind::error});
  EXPECT_EQ(checked().action(), Action::retest);
  loop_back("host", 375, 375);
  EXPECT_EQ(checked().verdict, NodeState::healthy);
  EXPECT_THAT(checked().texts(Severity::warning), Contains(HasSubstr("rail-only")));
}

// Hosts of eight ranks, in pairs along each rail. A pair's first rank sends.
Result rail_pairs(const Result& node, int count, const std::function<double(const Group&)>& gbits,
                  const char* keys = "") {
  Result job = node;
  job.ranks.clear();
  job.health.clear();
  std::vector<std::string> hosts;
  for (int rank = 0; rank < 8 * count; ++rank) {
    RankInfo& own = job.ranks.emplace_back(node.ranks[rank % 8]);
    own.rank = rank;
    own.facts["uuid"] = std::to_string(rank);
    own.host = hosts.emplace_back(fmt::format("n{}", rank / 8));
  }
  Row row = row_at_rates(
      fmt::format("rdma/write/host/u8/bytes:8388608{}/ranks:{}/groups:pairs/manual_time", keys,
                  hosts.size()),
      "GBps", 8388608, std::vector(hosts.size(), gbits({0, 8}) / 8));
  for (const Round& round : pair_rounds(hosts, 32)) {
    for (const Group& pair : round) {
      const double time = 8388608 * 8 / gbits(pair);
      if (hosts[pair[0]] != hosts[pair[1]]) row.groups.push_back({pair, time, time});
    }
  }
  job.rows = {row};
  return job;
}

Result rail_pairs(const Result& node, double gbits, double gbits_of_rank_11,
                  const char* keys = "") {
  return rail_pairs(
      node, 4,
      [=](const Group& pair) {
        return std::ranges::count(pair, 11) > 0 ? gbits_of_rank_11 : gbits;
      },
      keys);
}

TEST_F(RdmaVerdicts, BetweenNodesASlowPortIsNamedAndASharedOneIsNotSlow) {
  const Checked sound({rail_pairs(result, 390, 385)});
  EXPECT_THAT(sound.faults(), IsEmpty());
  EXPECT_EQ(sound.status(NodeComponent::network), Status::passed);
  EXPECT_THAT(Checked({rail_pairs(result, 390, 331)}).named(), ElementsAre("n1 port mlx5_3:1"));
  EXPECT_THAT(Checked({rail_pairs(result, 195, 195)}).faults(), Not(IsEmpty()));
  for (RankInfo& rank : result.ranks) rank.facts["nic"] = fmt::format("mlx5_{}:1", rank.rank / 2);
  EXPECT_THAT(Checked({rail_pairs(result, 195, 195)}).faults(), IsEmpty());
}

TEST_F(RdmaVerdicts, APortThatIsSlowOneWayIsNamedAndNotItsPartners) {
  for (const std::size_t end : {0, 1}) {
    const Checked checked(
        {rail_pairs(result, 8, [=](const Group& pair) { return pair[end] == 27 ? 230 : 390; })});
    EXPECT_THAT(checked.named(), ElementsAre("n3 port mlx5_3:1"));
    EXPECT_EQ(checked.to_drain(), "");
  }
  const auto slightly = [](const Group& pair) { return pair[0] == 27 ? 330 : 390; };
  EXPECT_THAT(Checked({rail_pairs(result, 8, slightly)}).faults(), IsEmpty());
}

TEST_F(RdmaVerdicts, TheEvidenceOfPairsNamesTheSamePortAsTheFinding) {
  result.ranks[3].facts["other_nics"] = "mlx5_11:1";
  EXPECT_THAT(Checked({rail_pairs(result, 390, 200, "/nic:2")}).faults(),
              ElementsAre(Field(&Finding::evidence, StartsWith("port mlx5_11:1 on n1"))));
}

TEST_F(RdmaVerdicts, AFewPairsThatCollideInTheFabricMakeNoPortSlow) {
  const auto with_collisions = [&](double gbits) {
    return Checked({rail_pairs(result, 8, [=](const Group& pair) {
      return (pair[0] + 3 * pair[1]) % 23 == 5 ? gbits : 390;
    })});
  };
  EXPECT_THAT(with_collisions(310).faults(), IsEmpty());
  EXPECT_EQ(with_collisions(310).status(NodeComponent::network), Status::passed);
  EXPECT_THAT(with_collisions(190).faults(), Not(IsEmpty()));
}

TEST_F(RdmaVerdicts, PortsWhosePcieIsHiddenMayShareAnUplink) {
  set_all("nic_link_GBps", 0);
  EXPECT_THAT(Checked({rail_pairs(result, 195, 195)}).faults(), IsEmpty());
  EXPECT_THAT(Checked({rail_pairs(result, 390, 331)}).named(), ElementsAre("n1 port mlx5_3:1"));
}

}  // namespace
}  // namespace assay::test
