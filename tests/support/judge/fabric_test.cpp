#include <functional>
#include <random>

#include <gmock/gmock.h>

#include "support/core/collectives/rounds.h"
#include "tests/support/judge/suspects.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAreArray;

// Hosts of four GPUs. A pair takes 1 over NVLink and 12 over the network, plus up to 20% of noise.
class ModelCluster {
 public:
  struct Gpu {
    int host;
    int rail;
  };
  using Slowdown = std::function<double(Gpu, Gpu)>;

  // `rack` hosts share an NVLink domain, if it is not 0.
  explicit ModelCluster(int count, int rack = 0) {
    for (int rank = 0; rank < 4 * count; ++rank) {
      hosts.push_back("n" + std::to_string(rank / 4));
      domains.push_back(rack == 0 ? "" : "rack" + std::to_string(rank / 4 / rack) + ".1");
    }
    rounds = pair_rounds(hosts, 32);
  }

  // Each as "n3" for a host, "rank 13", or the reason for a link. Only pairs across hosts are
  // slowed.
  std::vector<std::string> suspects(const Slowdown& slowdown = [](Gpu, Gpu) { return 1; }) const {
    std::mt19937 random(1);
    Row row{"case"};
    for (const Round& round : rounds) {
      for (const Group& pair : round) {
        const Gpu a{pair[0] / 4, pair[0] % 4};
        const Gpu b{pair[1] / 4, pair[1] % 4};
        const bool nvlink = !domains[pair[0]].empty() && domains[pair[0]] == domains[pair[1]];
        const double time = (a.host == b.host ? 1 : (nvlink ? 1 : 12) * slowdown(a, b)) *
                            (1 + static_cast<double>(random() % 200) / 1000);
        row.groups.push_back({pair, time, time});
      }
    }
    std::vector<std::string> named;
    for (const Suspect& suspect : suspects_in(row, hosts, domains)) {
      if (suspect.kind == Suspect::Kind::host) named.push_back(suspect.host);
      if (suspect.kind == Suspect::Kind::rank)
        named.push_back("rank " + std::to_string(suspect.ranks.at(0)));
      if (suspect.kind == Suspect::Kind::link) named.push_back(suspect.host + suspect.reason);
    }
    return named;
  }

  std::vector<std::string> hosts;
  std::vector<std::string> domains;
  std::vector<Round> rounds;
};

using ModelGpu = ModelCluster::Gpu;

ModelCluster::Slowdown slow_host(int host, double factor) {
  return [=](ModelGpu a, ModelGpu b) { return a.host == host || b.host == host ? factor : 1; };
}

ModelCluster::Slowdown between_racks(int rack, double factor) {
  return [=](ModelGpu a, ModelGpu b) { return a.host / rack != b.host / rack ? factor : 1; };
}

TEST(Fabric, SetsCrossRailPairsOnlyAgainstEachOther) {
  ModelCluster cluster(8);
  for (const Round& round : cross_rail_rounds(cluster.hosts, 32)) cluster.rounds.push_back(round);
  for (const double factor : {1.5, 10.0}) {
    const auto rails = [&](ModelGpu a, ModelGpu b) { return a.rail == b.rail ? 1 : factor; };
    EXPECT_THAT(cluster.suspects(rails), IsEmpty());
    const auto with_fault = [&](ModelGpu a, ModelGpu b) {
      return rails(a, b) * slow_host(5, 2)(a, b);
    };
    EXPECT_THAT(cluster.suspects(with_fault), ElementsAre("n5"));
  }
}

TEST(Fabric, NamesASlowRailAndNoneOfItsHosts) {
  for (const auto& [hosts, factor] : {std::pair(3, 10.0), {8, 2.0}, {8, 10.0}, {70, 3.0}}) {
    const auto rail = [by = factor](ModelGpu a, ModelGpu /*b*/) { return a.rail == 2 ? by : 1; };
    EXPECT_THAT(ModelCluster(hosts).suspects(rail), ElementsAre(HasSubstr("local rank 2 only")));
  }
}

TEST(Fabric, TakesOversubscribedLeavesForTheDesignAndStillFindsASlowHost) {
  for (const auto& [hosts, leaf] : {std::pair(8, 3), {9, 4}, {20, 18}, {17, 8}, {50, 16}}) {
    for (const double factor : {1.3, 1.6, 2.0, 4.0}) {
      SCOPED_TRACE(testing::Message() << hosts << " hosts, " << leaf << " a leaf, " << factor);
      const ModelCluster cluster(hosts);
      const auto leaves = between_racks(leaf, factor);
      EXPECT_THAT(cluster.suspects(leaves), IsEmpty());
      const auto with_fault = [&](ModelGpu a, ModelGpu b) {
        return a.host == 1 || b.host == 1 ? 10 : leaves(a, b);
      };
      EXPECT_THAT(cluster.suspects(with_fault), ElementsAre("n1"));
    }
  }
}

TEST(Fabric, NamesHalfOfTheHosts) {
  for (const int count : {4, 5, 8, 20, 128}) {
    for (const double factor : {2.5, 10.0}) {
      for (const int stretch : {1, count / 2}) {
        const auto is_slow = [&](int host) { return host / stretch % 2 == 1; };
        std::vector<std::string> planted;
        for (int host = 0; host < count; ++host) {
          if (is_slow(host)) planted.push_back("n" + std::to_string(host));
        }
        const auto half = [&](ModelGpu a, ModelGpu b) {
          return is_slow(a.host) || is_slow(b.host) ? factor : 1;
        };
        EXPECT_THAT(ModelCluster(count).suspects(half), UnorderedElementsAreArray(planted))
            << count << " hosts, " << factor;
      }
    }
  }
}

TEST(Fabric, NamesTheLinkBetweenTwoRacksAndNoHost) {
  const auto only = [](const char* text) { return ElementsAre(HasSubstr(text)); };
  EXPECT_THAT(ModelCluster(4).suspects(between_racks(2, 10)),
              only("pairs between switches are slow"));
  EXPECT_THAT(ModelCluster(20).suspects(between_racks(18, 10)),
              only("n[18-19] are slow with the other hosts"));
  const auto first_two = [](ModelGpu a, ModelGpu b) {
    return a.host < 6 && b.host / 6 == 1 ? 10 : 1;
  };
  for (const int domain : {0, 6}) {
    EXPECT_THAT(ModelCluster(24, domain).suspects(first_two), only("between n[0-5] and n[6-11]"));
  }
}

TEST(Fabric, JudgesNvl72RacksByTheirDomains) {
  for (const int count : {18, 19, 20, 36, 72}) {
    SCOPED_TRACE(count);
    ModelCluster cluster(count, 18);
    EXPECT_THAT(cluster.suspects(), IsEmpty());
    for (const int host : {0, 7, 17}) {
      const auto slow_nvlink = [&](ModelGpu a, ModelGpu b) {
        return b.host < 18 ? slow_host(host, 12)(a, b) : 1;
      };
      EXPECT_THAT(cluster.suspects(slow_nvlink), ElementsAre("n" + std::to_string(host)));
    }
    for (const std::string left : {"", "rack0.2"}) {
      std::fill_n(cluster.domains.begin() + 28, 4, left);
      EXPECT_THAT(cluster.suspects(), ElementsAre("n7"));
    }
    std::fill_n(cluster.domains.begin() + 28, 3, "rack0.1");
    EXPECT_THAT(cluster.suspects(), ElementsAre("rank 31"));
  }
}

TEST(Fabric, NamesEachFaultAmong2048Nodes) {
  const auto faults = [](ModelGpu a, ModelGpu b) {
    const auto either = [&](auto test) { return test(a) || test(b); };
    if (either([](ModelGpu gpu) { return gpu.host == 2047; })) return 2;
    if (either([](ModelGpu gpu) { return gpu.host == 700 && gpu.rail == 1; })) return 2;
    return (a.host / 32 == 9) != (b.host / 32 == 9) ? 10 : 1;
  };
  EXPECT_THAT(
      ModelCluster(2048).suspects(faults),
      ElementsAre("n2047", "rank 2801", HasSubstr("n[288-319] are slow with the other hosts")));
}

}  // namespace
}  // namespace assay::test
