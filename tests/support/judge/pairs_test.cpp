#include <functional>
#include <map>
#include <random>

#include <gtest/gtest.h>

#include "support/core/collectives/rounds.h"
#include "tests/support/judge/suspects.h"

namespace assay::test {
namespace {

using Hosts = std::vector<std::string>;
using Ranks = std::vector<int>;

Hosts hosts_of(int host_count, int ranks_each) {
  Hosts hosts;
  for (int rank = 0; rank < host_count * ranks_each; ++rank) {
    hosts.push_back("n" + std::to_string(rank / ranks_each));
  }
  return hosts;
}

// Every pair, with up to 20% of noise. Pairs that cross hosts are five times slower by nature.
Row pairs(const Hosts& hosts, const std::function<bool(int, int)>& slow) {
  std::mt19937 random(1);
  Row row{"case"};
  for (int a = 0; a < std::ssize(hosts); ++a) {
    for (int b = a + 1; b < std::ssize(hosts); ++b) {
      const double noise = std::uniform_real_distribution(1.0, 1.2)(random);
      const double time = (hosts[a] == hosts[b] ? 100 : 500) * (slow(a, b) ? 2.4 : 1) * noise;
      row.groups.push_back({{a, b}, time, time});
    }
  }
  return row;
}

// The pairs of the default schedule. `factor` also gets the most pairs that share a port with one.
Row scheduled(const Hosts& hosts, const std::function<int(int, int, int)>& factor) {
  Row row{"case"};
  for (const Round& round : pair_rounds(hosts, 32)) {
    std::map<std::string, int> load;
    for (const Group& pair : round) {
      if (hosts[pair[0]] == hosts[pair[1]]) continue;
      for (const int rank : pair) ++load[hosts[rank]];
    }
    for (const Group& pair : round) {
      const double time =
          factor(pair[0], pair[1], std::max(load[hosts[pair[0]]], load[hosts[pair[1]]]));
      row.groups.push_back({pair, time, time});
    }
  }
  return row;
}

void expect_only(const std::vector<Suspect>& suspects, Suspect::Kind kind, const Ranks& ranks) {
  ASSERT_EQ(suspects.size(), 1U);
  EXPECT_EQ(suspects[0].kind, kind);
  EXPECT_EQ(suspects[0].ranks, ranks);
}

TEST(Pairs, NamesNobodyWhenNothingIsWrong) {
  for (const Hosts& hosts : {hosts_of(1, 2), hosts_of(1, 8), hosts_of(4, 4), hosts_of(5, 1)}) {
    EXPECT_TRUE(suspects_in(pairs(hosts, [](int, int) { return false; }), hosts).empty());
  }
}

TEST(Pairs, NamesTheRankThatSlowPairsShare) {
  for (const Hosts& hosts : {hosts_of(1, 3), hosts_of(1, 4), hosts_of(2, 2), hosts_of(3, 4)}) {
    const Row row = pairs(hosts, [](int a, int b) { return a == 2 || b == 2; });
    expect_only(suspects_in(row, hosts), Suspect::Kind::rank, {2});
  }
}

TEST(Pairs, NamesTwoSlowRanks) {
  for (const Hosts& hosts : {hosts_of(1, 5), hosts_of(1, 8), hosts_of(2, 4)}) {
    for (int second = 2; second < std::ssize(hosts); ++second) {
      const auto slow = [&](int a, int b) {
        return a == 1 || b == 1 || a == second || b == second;
      };
      const auto suspects = suspects_in(pairs(hosts, slow), hosts);
      ASSERT_EQ(suspects.size(), 2U);
      EXPECT_EQ(suspects[0].ranks, Ranks{1});
      EXPECT_EQ(suspects[1].ranks, Ranks{second});
    }
  }
}

TEST(Pairs, NamesARankThatIsSlowOnOneKindOfLinkInACappedJob) {
  for (const Hosts& hosts : {hosts_of(3, 4), hosts_of(3, 8), hosts_of(9, 4), hosts_of(28, 8)}) {
    for (int bad = 0; bad < std::ssize(hosts); bad += 1 + bad / 2) {
      for (const bool within : {true, false}) {
        const auto factor = [&](int a, int b, int /*load*/) {
          return (a == bad || b == bad) && (hosts[a] == hosts[b]) == within ? 4 : 1;
        };
        expect_only(suspects_in(scheduled(hosts, factor), hosts), Suspect::Kind::rank, {bad});
      }
    }
  }
}

// Nothing tells its two ends apart.
TEST(Pairs, NamesTheLinkOfASlowNicBetweenTwoHosts) {
  const Hosts hosts = hosts_of(2, 8);
  const Row row =
      scheduled(hosts, [](int a, int b, int /*load*/) { return a == 3 && b > 7 ? 2 : 1; });
  expect_only(suspects_in(row, hosts), Suspect::Kind::link, {3, 11});
}

TEST(Pairs, TakesNeitherSocketsNorASharedPortForAFaultAtAnySize) {
  for (const int each : {3, 4, 5, 8}) {
    for (int host_count = 2; host_count <= 40; host_count += 1 + host_count / 6) {
      const Hosts hosts = hosts_of(host_count, each);
      const auto factor = [&](int a, int b, int load) {
        if (hosts[a] != hosts[b]) return load;
        return 2 * (a % each) / each == 2 * (b % each) / each ? 2 : 3;
      };
      EXPECT_TRUE(suspects_in(scheduled(hosts, factor), hosts).empty())
          << host_count << "x" << each;
    }
  }
}

TEST(Pairs, AllowsForHostsWithFewerRanksAndStillJudgesThem) {
  for (const Ranks& sizes :
       {Ranks{8, 8, 8, 4}, {2, 2, 2, 1}, {8, 8, 8, 8, 7}, {8, 8, 8, 8, 8, 8, 4, 4}}) {
    Hosts hosts;
    for (std::size_t i = 0; i < sizes.size(); ++i)
      hosts.insert(hosts.end(), sizes[i], std::to_string(i));
    const auto with_slow_port = [&](const std::string& slow) {
      const auto factor = [&](int a, int b, int load) {
        if (hosts[a] == hosts[b]) return 1;
        return hosts[a] == slow || hosts[b] == slow ? 4 * load : load;
      };
      return suspects_in(scheduled(hosts, factor), hosts);
    };
    EXPECT_TRUE(with_slow_port("none").empty());
    for (const std::string& slow : {hosts.front(), hosts.back()}) {
      const auto suspects = with_slow_port(slow);
      ASSERT_EQ(suspects.size(), 1U) << slow;
      EXPECT_EQ(suspects[0].host, slow);
    }
  }
}

// Times from a real run with rank 2 slowed, in which noise struck two pairs of rank 4.
TEST(Pairs, APairWithASlowRankIsNoEvidenceAgainstTheOther) {
  const std::vector<std::pair<Ranks, double>> measured{
      {{1, 4}, 701}, {{2, 3}, 895}, {{0, 2}, 1361}, {{3, 4}, 723}, {{1, 3}, 491},
      {{0, 4}, 484}, {{2, 4}, 911}, {{0, 1}, 491},  {{0, 3}, 485}, {{1, 2}, 954}};
  Row row{"case"};
  for (const auto& [ranks, time] : measured) row.groups.push_back({ranks, time, time});
  expect_only(suspects_in(row, hosts_of(1, 5)), Suspect::Kind::rank, {2});
}

TEST(Pairs, NamesTheHostWhosePortIsSlow) {
  const Hosts hosts = hosts_of(3, 2);
  const Row row = pairs(hosts, [](int a, int b) { return (a / 2 == 1) != (b / 2 == 1); });
  expect_only(suspects_in(row, hosts), Suspect::Kind::host, {2, 3});
}

TEST(Pairs, NamesALoneSlowLink) {
  const Hosts hosts = hosts_of(1, 6);
  const Row row = pairs(hosts, [](int a, int b) { return a == 1 && b == 4; });
  expect_only(suspects_in(row, hosts), Suspect::Kind::link, {1, 4});
}

TEST(Pairs, TakesBridgedPairsAndSocketsForTheTopology) {
  const Hosts four = hosts_of(1, 4);
  EXPECT_TRUE(suspects_in(pairs(four, [](int a, int b) { return a / 2 != b / 2; }), four).empty());
  const Hosts eight = hosts_of(1, 8);
  EXPECT_TRUE(
      suspects_in(pairs(eight, [](int a, int b) { return a / 4 != b / 4; }), eight).empty());
}

TEST(Pairs, NamesASlowNodeAndIgnoresGroupsOfUnknownRanks) {
  Row row{"case"};
  row.groups = {{{0, 1}, 10, 10}, {{2, 3}, 25, 25}, {{4, 5}, 11, 11}, {{-1, 9}, 99, 99}};
  expect_only(suspects_in(row, hosts_of(3, 2), {}, "node"), Suspect::Kind::host, {2, 3});
}

}  // namespace
}  // namespace assay::test
