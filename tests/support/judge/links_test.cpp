#include <functional>
#include <random>

#include <gmock/gmock.h>

#include "support/core/collectives/link_matrix.h"
#include "support/core/text.h"
#include "tests/support/judge/suspects.h"

namespace assay::test {
namespace {

using testing::ElementsAre;

// A pair's time from the local ranks of its copier and its partner; 0 is no peer access.
using PairTime = std::function<double(int, int)>;

enum class Gpus { switched, direct, shared };

struct ModelledNodes {
  Result result;
  Row row{"link/read/cuda/ce/bytes:134217728/ranks:8/manual_time"};

  ModelledNodes() {
    row.details[kPairsDetail] = kPairsInTurn;
    row.description = {Scope::link, Component::gpu_links, Steadiness::variable};
  }

  // With up to 5% of noise.
  void add(int count, Gpus gpus, const PairTime& time) {
    const int first = static_cast<int>(result.ranks.size());
    const std::string host = "n" + std::to_string(first);
    std::mt19937 random(first);
    for (int a = 0; a < count; ++a) {
      result.ranks.push_back({first + a,
                              host,
                              gpus == Gpus::shared ? 0 : a,
                              {{"uuid", host + std::to_string(gpus == Gpus::shared ? 0 : a)}},
                              {{"nvswitch", gpus == Gpus::switched}}});
      for (int b = 0; b < count; ++b) {
        const double ns = time(a, b) * std::uniform_real_distribution(1.0, 1.05)(random);
        if (a != b && ns > 0) row.groups.push_back({{first + a, first + b}, ns, ns});
      }
      row.rank_times_ns.push_back(1e6 * time(a, (a + 1) % count));
    }
  }

  // "3" is a GPU, and "1, 5" a link.
  std::vector<std::string> named() const {
    std::vector<std::string> names;
    for (const Suspect& suspect : suspects_in(result, row))
      names.push_back(number_ranges(suspect.ranks));
    return names;
  }
};

double alike(int /*a*/, int /*b*/) { return 100; }
double two_sockets(int a, int b) { return a / 4 == b / 4 ? 100 : 190; }
double bridged(int a, int b) { return a / 2 == b / 2 ? 100 : 1000; }
double access_within_socket(int a, int b) { return a / 4 == b / 4 ? 100 : 0; }
double cube_mesh(int a, int b) {
  if ((a ^ b) == 3 || (a ^ b) == 4) return 100;
  return a / 4 == b / 4 ? 200 : 0;
}

PairTime scaled(const PairTime& sound, double factor, const std::function<bool(int, int)>& where) {
  return [=](int a, int b) { return sound(a, b) * (where(a, b) ? factor : 1); };
}

TEST(SlowLinks, NameEachFaultAndNoSoundLayout) {
  const auto gpu_3 = [](int a, int b) { return a == 3 || b == 3; };
  const auto by_3 = [](int a, int) { return a == 3; };
  const auto by_1 = [](int a, int) { return a == 1; };
  const auto to_3 = [](int, int b) { return b == 3; };
  const auto link_1_5 = [](int a, int b) { return (a == 1 && b == 5) || (a == 5 && b == 1); };
  const auto from_5_to_1 = [](int a, int b) { return a == 5 && b == 1; };
  const auto all_but_two = [](int a, int b) { return a > 1 || b > 1; };
  using enum Gpus;
  const struct {
    const char* what;
    int count;
    Gpus gpus;
    PairTime time;
    std::vector<std::string> named;
  } cases[] = {
      {"NVSwitch", 8, switched, alike, {}},
      {"two sockets", 8, direct, two_sockets, {}},
      {"sockets with six and two", 6, direct, two_sockets, {}},
      {"one GPU alone on its socket", 5, direct, two_sockets, {}},
      {"bridges", 8, direct, bridged, {}},
      {"one GPU without its bridge", 3, direct, bridged, {}},
      {"cube mesh", 8, direct, cube_mesh, {}},
      {"no access across sockets", 8, direct, access_within_socket, {}},
      {"noise on a shared GPU", 8, shared, scaled(alike, 1.3, by_3), {}},
      {"a third of its NVLinks lost", 8, switched, scaled(alike, 1.5, gpu_3), {"3"}},
      {"slow to receive", 8, switched, scaled(alike, 1.35, to_3), {"3"}},
      {"most are slow", 5, switched, scaled(alike, 2, all_but_two), {"2", "3", "4"}},
      {"off the switch", 8, switched, scaled(alike, 0, gpu_3), {"3"}},
      {"one link", 8, switched, scaled(alike, 1.35, link_1_5), {"1, 5"}},
      {"one link of a mesh", 8, direct, scaled(alike, 2, link_1_5), {"1, 5"}},
      {"one link of a mesh is dead", 8, direct, scaled(alike, 0, link_1_5), {"1, 5"}},
      {"one way of a link", 6, direct, scaled(bridged, 2, from_5_to_1), {"1, 5"}},
      {"x8 slot", 8, direct, scaled(two_sockets, 2, gpu_3), {"3"}},
      {"drill on a shared GPU", 8, shared, scaled(alike, 2, by_3), {"3"}},
      {"drill with bridges", 8, direct, scaled(bridged, 2, by_3), {"3"}},
      {"drill on part of a node", 3, direct, scaled(bridged, 2, by_1), {"1"}},
      {"drill on two GPUs", 2, switched, scaled(alike, 2, by_1), {"0-1"}},
  };
  for (const auto& each : cases) {
    ModelledNodes nodes;
    nodes.add(each.count, each.gpus, each.time);
    EXPECT_EQ(nodes.named(), each.named) << each.what;
  }
}

TEST(SlowLinks, AGpuMayBeAloneOnItsSocketInPartOfANodeOrOnEveryHost) {
  const PairTime three_and_one = scaled(alike, 2, [](int a, int b) { return a == 3 || b == 3; });
  ModelledNodes nodes;
  nodes.add(4, Gpus::direct, three_and_one);
  EXPECT_THAT(nodes.named(), ElementsAre("3"));
  nodes.result.health.push_back({.kind = "node", .host = "n0", .before = {{"gpus_on_bus", 8}}});
  EXPECT_THAT(nodes.named(), ElementsAre());
  nodes.result.health.clear();
  nodes.add(4, Gpus::direct, three_and_one);
  EXPECT_THAT(nodes.named(), ElementsAre());
  for (int i = 0; i < 3; ++i) nodes.add(4, Gpus::direct, alike);
  EXPECT_THAT(nodes.named(), ElementsAre("3", "7"));
}

TEST(SlowLinks, CopiesAtOnceAreJudgedOnlyThroughASwitch) {
  for (const Gpus gpus : {Gpus::switched, Gpus::direct, Gpus::shared}) {
    ModelledNodes nodes;
    nodes.row.details[kPairsDetail] = kPairsAtOnce;
    nodes.add(8, gpus, scaled(alike, 2, [](int a, int) { return a == 6; }));
    EXPECT_EQ(nodes.named(), std::vector<std::string>(gpus == Gpus::switched ? 1 : 0, "6"));
  }
}

}  // namespace
}  // namespace assay::test
