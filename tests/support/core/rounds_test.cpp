#include "support/core/collectives/rounds.h"

#include <algorithm>
#include <set>

#include <gmock/gmock.h>

namespace assay {
namespace {

using testing::ElementsAre;

// Ranks go to the hosts in turn.
std::vector<std::string> dealt(int ranks, int host_count) {
  std::vector<std::string> hosts(static_cast<std::size_t>(ranks));
  for (int rank = 0; rank < ranks; ++rank) hosts[rank] = std::to_string(rank % host_count);
  return hosts;
}

std::set<Group> distinct_pairs(const std::vector<Round>& rounds, int ranks) {
  std::set<Group> pairs;
  for (const Round& round : rounds) {
    std::set<int> busy;
    for (const Group& pair : round) {
      EXPECT_TRUE(busy.insert(pair[0]).second && busy.insert(pair[1]).second);
      EXPECT_TRUE(pair[0] < pair[1] && pair[1] < ranks && pairs.insert(pair).second);
    }
  }
  return pairs;
}

TEST(Rounds, OnAndAcrossRailsHoldEveryPairOnceAndNoRankTwiceInARound) {
  for (int ranks = 2; ranks <= 25; ++ranks) {
    for (int host_count = 1; host_count <= ranks; ++host_count) {
      SCOPED_TRACE(testing::Message() << ranks << " ranks on " << host_count);
      const auto hosts = dealt(ranks, host_count);
      std::set<Group> pairs = distinct_pairs(pair_rounds(hosts, 1000), ranks);
      EXPECT_TRUE(std::ranges::all_of(pairs, [&](const Group& pair) {
        return hosts[pair[0]] == hosts[pair[1]] || pair[0] / host_count == pair[1] / host_count;
      }));
      EXPECT_EQ(pairs.size(), pair_count(hosts, false));
      std::set<Group> crossing = distinct_pairs(cross_rail_rounds(hosts, 1000), ranks);
      EXPECT_EQ(crossing.size(), pair_count(hosts, true));
      pairs.merge(crossing);
      EXPECT_EQ(std::ssize(pairs), ranks * (ranks - 1) / 2);
    }
  }
}

TEST(Rounds, AreCappedForALargeJob) {
  const auto rounds = pair_rounds(4096, 8);
  EXPECT_THAT(rounds, testing::AllOf(testing::SizeIs(8), testing::Each(testing::SizeIs(2048))));
}

TEST(Rounds, KeepToAnyCap) {
  for (const int host_count : {1, 2, 3, 5, 12, 24}) {
    for (int cap = 1; cap <= 23; ++cap) {
      const auto hosts = dealt(24, host_count);
      for (const auto& [rounds, all] :
           {std::pair(pair_rounds(hosts, cap), pair_rounds(hosts, 1000)),
            std::pair(cross_rail_rounds(hosts, cap), cross_rail_rounds(hosts, 1000))}) {
        EXPECT_EQ(rounds.size(), std::min<std::size_t>(cap, all.size()));
        distinct_pairs(rounds, 24);
      }
    }
  }
}

TEST(Rounds, OfALargeJobStillHoldEveryPairWithinAHost) {
  const auto hosts = dealt(1024, 128);
  const auto rounds = pair_rounds(hosts, 32);
  EXPECT_THAT(rounds, testing::SizeIs(32));
  const auto within = [&](const Group& pair) { return hosts[pair[0]] == hosts[pair[1]]; };
  EXPECT_EQ(std::ranges::count_if(distinct_pairs(rounds, 1024), within), 128 * 28);
}

TEST(Rounds, FollowNodesAndRailsWhateverTheRankOrder) {
  const std::vector<std::string> hosts{"a", "b", "a", "b", "c"};
  EXPECT_THAT(node_groups(hosts), ElementsAre(Group{0, 2}, Group{1, 3}));
  EXPECT_THAT(rail_groups(hosts), ElementsAre(Group{0, 1, 4}, Group{2, 3}));
}

TEST(Rounds, GiveAnOddRankOutAPartner) {
  EXPECT_THAT(paired_up({{{0, 1, 2, 3, 4}}}), ElementsAre(Round{{0, 2}, {1, 3}}, Round{{0, 4}}));
}

TEST(Rounds, TakeTurnsOnlyWhereCoresAreShort) {
  const std::vector<Round> together{{{0, 1}, {2, 3}}};
  const std::vector<std::string> hosts(4, "a");
  EXPECT_EQ(in_turns(together, hosts, {4, 4, 4, 4}), together);
  EXPECT_THAT(in_turns(together, hosts, {1, 1, 1, 1}), ElementsAre(Round{{0, 1}}, Round{{2, 3}}));
}

}  // namespace
}  // namespace assay
