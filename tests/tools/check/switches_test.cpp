#include <functional>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "support/core/collectives/rounds.h"
#include "support/core/results/result_json.h"
#include "tests/common/process.h"
#include "tests/tools/check/checked.h"
#include "tools/assay/check/check.h"

namespace assay::test {
namespace {

using namespace testing;

struct Port {
  int host;
  int rail;

  int leaf() const { return host / 8; }
};
using Share = std::function<double(Port, Port)>;

// Hosts of four GPUs, eight to a leaf switch. A pair gets its share of 48 GB/s, with 2% of noise.
Result pairs_across(int count, const Share& share) {
  Result result{.complete = true, .checked = true};
  std::vector<std::string> hosts;
  for (int rank = 0; rank < 4 * count; ++rank) {
    result.ranks.push_back({rank,
                            hosts.emplace_back(fmt::format("n{:04}", rank / 4)),
                            rank % 4,
                            {{"nic", fmt::format("mlx5_{}:1", rank % 4)}},
                            {{"nvswitch", 1}}});
  }
  constexpr double kBytes = 64 << 20;
  Row row{fmt::format("nccl/all_reduce/cuda/f32/bytes:67108864/ranks:{}/groups:pairs/manual_time",
                      hosts.size())};
  std::mt19937 random(count);
  std::lognormal_distribution noise(0.0, 0.02);
  for (const Round& round : pair_rounds(hosts, 32)) {
    for (const Group& pair : round) {
      const Port a{pair[0] / 4, pair[0] % 4};
      const Port b{pair[1] / 4, pair[1] % 4};
      const double time = kBytes / (a.host == b.host ? 300 : 48 * share(a, b)) * noise(random);
      row.groups.push_back({pair, time, time});
      row.time_ns = std::max(row.time_ns, time);
    }
  }
  row.counters["busbw_GBps"] = kBytes / row.time_ns;
  result.rows = {row};
  return result;
}

FabricTopology leaves_of(int count) {
  FabricTopology topology;
  for (int host = 0; host < count; ++host)
    topology[fmt::format("n{:04}", host)] = {fmt::format("leaf{}", host / 8), "core"};
  return topology;
}

Share touching(double share, const std::function<bool(Port)>& is_slow) {
  return [=](Port a, Port b) { return is_slow(a) || is_slow(b) ? share : 1; };
}

Share uplinks(double share, const std::function<bool(Port)>& is_slow) {
  return [=](Port a, Port b) { return a.leaf() == b.leaf() ? 1 : touching(share, is_slow)(a, b); };
}

bool anywhere(Port /*port*/) { return true; }
bool in_leaf_2(Port port) { return port.leaf() == 2; }
bool on_rail_1(Port port) { return port.rail == 1; }
bool on_rail_1_of_leaf_2(Port port) { return in_leaf_2(port) && on_rail_1(port); }
bool is_one_port(Port port) { return port.host == 11 && port.rail == 3; }

void expect_named(int count, const Share& share, const Labels& with_topology,
                  const std::optional<Labels>& without, double oversubscription = 1) {
  const Result result = pairs_across(count, share);
  for (const bool is_given : {true, false}) {
    if (!is_given && !without) continue;
    SCOPED_TRACE(Message() << count << " hosts, topology " << is_given);
    const Checked checked({result}, {},
                          {.order = {.oversubscription = oversubscription},
                           .topology = is_given ? leaves_of(count) : FabricTopology{}});
    EXPECT_EQ(checked.named(), is_given ? with_topology : *without);
    const bool has_port = std::ranges::count(with_topology, "n0011 port mlx5_3:1") > 0;
    EXPECT_EQ(checked.to_drain(), has_port ? "n0011\n" : "");
  }
}

TEST(Switches, NamesThePortTheLeafTheRailOrTheSpineAndNoSoundPart) {
  for (const int count : {32, 100}) {
    const Labels port{"n0011 port mlx5_3:1"};
    expect_named(count, touching(1, anywhere), {}, Labels{});
    expect_named(count, touching(0.85, is_one_port), port, port);
    expect_named(count, uplinks(0.5, in_leaf_2), {"switch leaf2"}, {{"switch above n[0016-0023]"}});
    expect_named(count, uplinks(0.7, in_leaf_2), {"switch leaf2"}, {{"switch above n[0016-0023]"}});
    expect_named(count, uplinks(0.5, on_rail_1_of_leaf_2), {"switch leaf2 rail 1"},
                 {{"switch above n[0016-0023] rail 1"}});
    expect_named(count, touching(0.5, on_rail_1), {"rail 1"}, {{"rail 1"}});
    expect_named(count, uplinks(0.5, on_rail_1), {"rail 1"}, {{"rail 1"}});
    expect_named(count, uplinks(0.5, anywhere), {"spine core"}, {{"spine"}});
    // Without a topology, nothing tells these from eight slow hosts or ports.
    expect_named(count, touching(0.5, in_leaf_2), {"switch leaf2"}, {});
    expect_named(count, touching(0.5, on_rail_1_of_leaf_2), {"switch leaf2 rail 1"}, {});
  }
}

TEST(Switches, NamesEachOfSeveralFaults) {
  const auto two_leaves = uplinks(0.5, [](Port port) { return port.leaf() % 2 == 1; });
  expect_named(32, two_leaves, {"switch leaf1", "switch leaf3"},
               {{"switch above n[0008-0015]", "switch above n[0024-0031]"}});
  for (const Share& fabric : {uplinks(0.5, in_leaf_2), touching(0.5, on_rail_1)}) {
    const auto both = [&](Port a, Port b) {
      return fabric(a, b) * touching(0.7, is_one_port)(a, b);
    };
    const Checked checked({pairs_across(64, both)}, {}, {.topology = leaves_of(64)});
    EXPECT_THAT(checked.named(),
                ElementsAre("n0011 port mlx5_3:1", AnyOf("switch leaf2", "rail 1")));
  }
}

// A path is as fast as its slowest link, so the uplinks hide a part that is no slower than they
// are.
TEST(Switches, AnOrderedOversubscriptionIsNoFaultAndHidesNone) {
  const auto beside = [](const Share& fault) -> Share {
    return [=](Port a, Port b) { return std::min(uplinks(0.5, anywhere)(a, b), fault(a, b)); };
  };
  const Labels port{"n0011 port mlx5_3:1"};
  expect_named(64, uplinks(0.5, anywhere), {}, Labels{}, 2);
  expect_named(64, beside(touching(0.8, is_one_port)), port, port, 2);
  expect_named(64, beside(touching(0.5, on_rail_1)), {"rail 1"}, {{"rail 1"}}, 2);
  expect_named(64, beside(touching(0.5, in_leaf_2)), {"switch leaf2"}, {}, 2);
  expect_named(64, beside(uplinks(0.25, in_leaf_2)), {"switch leaf2"},
               {{"switch above n[0016-0023]"}}, 2);
}

TEST(Switches, AFaultOfTheFabricIsOneFindingAndExplainsTheJobsThatCrossIt) {
  const Scratch scratch;
  Result result = pairs_across(32, touching(0.5, in_leaf_2));
  result.suspects = {{result.rows[0].run_name, Suspect::Kind::host, {64, 65}, "n0016", "slow"}};
  result.rows.push_back(
      {.run_name = "nccl/all_reduce/cuda/f32/bytes:1073741824/ranks:128/manual_time",
       .time_ns = 1e8,
       .counters = {{"busbw_GBps", 21}}});
  const std::string ranges = R"({"ranges": [{"cases": ["nccl/"], "min_size": 1073741824,
                                              "counter": "busbw_GBps", "low": 100}]})";
  const Arguments inputs{
      scratch.write("pairs.json", to_json(result)), "--ranges", scratch.write("r.json", ranges),
      "--topology",
      scratch.write("topology.conf",
                    "SwitchName=a Nodes=n00[00-15]\nSwitchName=<b> Nodes=n00[16-23]\n"
                    "SwitchName=c Nodes=n00[24-30]\n")};
  const Finished done = run_assay(Arguments{"check", "--format=json"} + inputs);
  EXPECT_EQ(done.status, 1) << done;
  const auto verdict = nlohmann::json::parse(done.out);
  EXPECT_THAT(verdict["warnings"].dump(), HasSubstr("does not list n0031"));
  EXPECT_EQ(verdict["suspects"].size(), 0U);
  ASSERT_EQ(verdict["fabric"].size(), 1U);
  EXPECT_EQ(verdict["fabric"][0]["kind"], "switch");
  EXPECT_EQ(verdict["fabric"][0]["name"], "<b>");
  EXPECT_EQ(verdict["fabric"][0]["hosts"].size(), 8U);

  const Finished report = run_assay(Arguments{"report", "-o", scratch.path("page.html")} + inputs);
  EXPECT_THAT(report.out, StartsWith("switch <b>: slow network. Action: inspect it, and drain no"));
  EXPECT_THAT(read_file(scratch.path("page.html")), HasSubstr("<title>&lt;b&gt;, rail 3: 2"));
}

TEST(Switches, APortsCaseForItsVendorRepeatsTheFindingOnTwoNodes) {
  const Scratch scratch;
  Result result = pairs_across(32, touching(0.5, is_one_port));
  result.configuration["groups"] = "pairs";
  result.health = {
      {"port", "n0011", "mlx5_3:1", {}, {{"firmware", "28.39"}}, {{"symbol_error", 7}}}};
  const Finished done = run_assay({"report", scratch.write("pairs.json", to_json(result)),
                                   "--gpu=n0011:mlx5_3", "-o", scratch.path("case.html")});
  EXPECT_EQ(done.status, 1) << done;
  EXPECT_THAT(read_file(scratch.path("case.html")),
              AllOf(HasSubstr("n0011 port mlx5_3:1"), HasSubstr("28.39"), HasSubstr("symbol_error"),
                    HasSubstr(",SOUND_NODE "), HasSubstr("--groups=pairs"),
                    HasSubstr("/ranks:[0-9]+/groups")));
}

TEST(TopologyFile, IsReadAsSitesWriteIt) {
  const Scratch scratch;
  const FabricTopology expected{{"a1", {"l1", "s[1-2]"}},
                                {"a2", {"l1", "s[1-2]"}},
                                {"b", {"l[2-3]", "s[1-2]"}},
                                {"b.site", {"l[2-3]", "s[1-2]"}}};
  const std::string by_hand =
      "\xef\xbb\xbf# rack 1\r\nswitchname = l1\tNODES=\"A[1-2]\" LinkSpeed=400 # new\r\n\r\n"
      "SwitchName=l2 Nodes=b.site\nSwitchName=l3 \\\n  Nodes=b.site\n"
      "SwitchName=s1 Switches=l1,\\\n  l[2-3]\nSwitchName=s2 Level=1 Nodes=a[1-2] Switches=l[1-3]";
  EXPECT_EQ(read_topology(scratch.write("t", by_hand)), expected);
  EXPECT_EQ(read_topology(scratch.write("t", "BlockName=b1 Nodes=n1\nBlockSizes=18,36\n")),
            (FabricTopology{{"n1", {"b1"}}}));
}

TEST(TopologyFile, AMalformedOneGetsItsLineAndCause) {
  const Scratch scratch;
  for (const auto& [text, cause] : std::map<std::string, std::string>{
           {"", "no switch has Nodes"},
           {"\nSwitchName=a Nodes=n[3-1]", "line 2: bad host list"},
           {"SwitchName=a Node=n1", "line 1: expected SwitchName or BlockName, and Nodes or"},
           {"SwitchName=a Nodes=n1, n2", "line 1: expected KEY=VALUE"},
           {"SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2", "line 2: 'a' is defined twice"},
           {"SwitchName=a Nodes=n1\nSwitchName=s Switches=a,b", "'b', which no line defines"},
           {"SwitchName=a Nodes=n1\nSwitchName=s Switches=a,s", "'s' is above itself"}}) {
    const std::string file = scratch.write("t", text);
    EXPECT_THAT([&] { read_topology(file); }, ThrowsMessage<UsageError>(HasSubstr(cause))) << text;
  }
}

}  // namespace
}  // namespace assay::test
