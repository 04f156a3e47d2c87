// Which RDMA ports a rank gets, and what it is told where it has none.

#include <fstream>
#include <thread>

#include "support/core/errors.h"
#include "support/device/rdma_ports.h"
#include "tests/common/bench.h"
#include "tests/machines/machine.h"

namespace assay::test {
namespace {

using namespace testing;

class PortChoices : public BenchTest {
 protected:
  // A DGX H100, unless `changes` say otherwise.
  void build(const char* changes) {
    auto description =
        nlohmann::json::parse(read_file(source_path("tests/machines/dgx_h100.json")));
    description.merge_patch(nlohmann::json::parse(changes));
    variables.merge(machine.emplace(description).variables());
    setenv("ASSAY_SYSTEM_ROOT", variables.at("ASSAY_SYSTEM_ROOT").c_str(), 1);
  }

  void TearDown() override { unsetenv("ASSAY_SYSTEM_ROOT"); }

  // As the only rank of its job.
  PortChoice of_gpu(int number, const std::string& named = "") const {
    const std::string bus_id = machine.value().expanded("{bus" + std::to_string(number) + "}.0");
    return choose_ports(PciTree(sysfs::root()), bus_id, named, 0, 1);
  }

  std::optional<Machine> machine;
};

TEST_F(PortChoices, AGpuGetsThePortOnItsSwitchAndNoRankAStoragePort) {
  build("{}");
  EXPECT_THAT(of_gpu(5).names, ElementsAre("mlx5_5:1"));
  EXPECT_THAT(of_gpu(5).figures, ElementsAre(Pair("nic_Gbps", 400), Pair("nic_distance", 0),
                                             Pair("nic_link_GBps", DoubleNear(63, 0.1))));
  EXPECT_THAT(choose_ports(PciTree(sysfs::root()), "", "", 1, 2).names,
              ElementsAre("mlx5_4:1", "mlx5_5:1", "mlx5_6:1", "mlx5_7:1"));
  EXPECT_THAT(of_gpu(5, "storage_1").names, ElementsAre("storage_1:1"));
}

TEST_F(PortChoices, GpusOnOneSwitchDivideItsPorts) {
  build(
      R"({"gpus_per_switch": 2, "ports": [{"name": "p", "count": 16, "Gbps": 200, "at": "gpus"}]})");
  std::multiset<std::string> used;
  for (int gpu = 0; gpu < 8; ++gpu) {
    EXPECT_THAT(of_gpu(gpu).names, SizeIs(2));
    for (const std::string& port : of_gpu(gpu).names) used.insert(port);
  }
  EXPECT_THAT(std::set(used.begin(), used.end()), SizeIs(16));
}

TEST_F(PortChoices, AManagementPortIsLeftOutBesideAFasterOne) {
  build(
      R"({"ports": [{"name": "eth", "count": 2, "Gbps": 25}, {"name": "ib", "count": 1, "Gbps": 200}]})");
  for (int gpu = 0; gpu < 8; ++gpu) EXPECT_THAT(of_gpu(gpu).names, ElementsAre("ib0:1"));
  EXPECT_GT(of_gpu(0).figures.at("nic_distance"), 0);
}

TEST_F(PortChoices, APortThatMayOnlyServeManagementIsTestedOnRequest) {
  for (const auto& [layer, gbits, at, is_for_jobs] : {std::tuple{"Ethernet", 25, "gpus", false},
                                                      {"Ethernet", 100, "cpu", false},
                                                      {"Ethernet", 100, "gpus", true},
                                                      {"Ethernet", 400, "cpu", true},
                                                      {"InfiniBand", 40, "cpu", false},
                                                      {"InfiniBand", 100, "cpu", true}}) {
    const nlohmann::json port{
        {"name", "p"}, {"count", 8}, {"Gbps", gbits}, {"at", at}, {"link_layer", layer}};
    variables.clear();
    build(nlohmann::json{{"ports", nlohmann::json::array({port})}}.dump().c_str());
    EXPECT_EQ(of_gpu(0).is_for_jobs, is_for_jobs) << port;
    EXPECT_TRUE(of_gpu(0, "p0").is_for_jobs);
  }
}

// A pod sees every adapter in sysfs, and may open only its own virtual function.
TEST_F(PortChoices, AVirtualFunctionCanBeNamed) {
  build("{}");
  const sysfs::Path adapters = sysfs::root() / "sys/class/infiniband";
  std::filesystem::create_symlink(adapters / "mlx5_0/device", adapters / "mlx5_1/device/physfn");
  EXPECT_THAT(of_gpu(1).names, Not(Contains("mlx5_1:1")));
  EXPECT_THAT(of_gpu(1, "mlx5_1").names, ElementsAre("mlx5_1:1"));
}

TEST_F(PortChoices, ALinkThatTrainedLowIsNoExcuse) {
  build(R"({"files": {"sys/class/infiniband/mlx5_2/device/current_link_speed": "8.0 GT/s PCIe"}})");
  EXPECT_NEAR(of_gpu(2).figures.at("nic_link_GBps"), 63, 0.1);
}

TEST_F(PortChoices, TheGidIsOneThatCrossesRouters) {
  build("{}");
  int index = 0;
  const auto best_with = [&](const char* gid, const char* type) {
    const std::string number = std::to_string(index++);
    machine.value().change(
        {{"files",
          {{"{mlx5_0}/gids/" + number, gid}, {"{mlx5_0}/gid_attrs/types/" + number, type}}}});
    return best_gid_index("mlx5_0:1");
  };
  EXPECT_EQ(best_with("fe80:0000:0000:0000:0e42:a1ff:fe1d:d12a", "IB/RoCE v1"), 0);
  EXPECT_EQ(best_with("fe80:0000:0000:0000:0e42:a1ff:fe1d:d12a", "RoCE v2"), 1);
  EXPECT_EQ(best_with("0000:0000:0000:0000:0000:0000:0000:0000", ""), 1);
  EXPECT_EQ(best_with("0000:0000:0000:0000:0000:ffff:a9fe:0001", "RoCE v2"), 1);
  EXPECT_EQ(best_with("fd00:0000:0000:0001:0000:0000:0000:0007", "RoCE v2"), 4);
  EXPECT_EQ(best_with("0000:0000:0000:0000:0000:ffff:0a00:0007", "IB/RoCE v1"), 4);
  EXPECT_EQ(best_with("0000:0000:0000:0000:0000:ffff:0a00:0007", "RoCE v2"), 6);
}

TEST_F(PortChoices, TcpCountsAsOtherTraffic) {
  build(R"({"files": {"sys/class/infiniband/mlx5_0/device/net/eth0/statistics/rx_bytes": "0"}})");
  EXPECT_EQ(port_load_pct("mlx5_0:1"), 0);
  const std::jthread storage([](const std::stop_token& stop) {
    const auto counter =
        sysfs::root() / "sys/class/infiniband/mlx5_0/device/net/eth0/statistics/rx_bytes";
    for (std::uint64_t bytes = 0; !stop.stop_requested(); bytes += 1 << 30)
      std::fstream(counter) << bytes << '\n';
  });
  int tries = 0;
  while (port_load_pct("mlx5_0:1") == 0 && tries < 500) ++tries;
  EXPECT_LT(tries, 500);
}

TEST_F(PortChoices, APortThatCannotBeUsedGetsOneLine) {
  build(R"({"gpus": 0, "ports": [{"name": "model", "count": 1, "Gbps": 400},
                                 {"name": "spare", "count": 1, "cabled": false}]})");
  const Arguments loopback{"--benchmark_filter=rdma/write/host.*loopback", "--sizes=1M"};
  const Finished unknown = bench(1, loopback + Arguments{"--nic=mlx5_0"});
  EXPECT_THAT(unknown, ExitsWith(2));
  EXPECT_THAT(unknown.err, EndsWith("no RDMA port 'mlx5_0': choose from model0:1, spare0:1\n"));
  const Finished down = bench(1, loopback + Arguments{"--nic=spare0:1"});
  EXPECT_THAT(down, ExitsWith(3));
  EXPECT_THAT(down.err, HasSubstr("spare0:1 is down: check its cable"));

  // libibverbs does not know the stand-in's ports. Only a run that asks for them minds.
  EXPECT_THAT(bench(1, loopback), ExitsWith(3));
  EXPECT_THAT(result().unavailable, Contains(Field(&Skipped::name, "rdma")));
  EXPECT_THAT(listed(1, {"--preset=prolog"}), Each(Not(StartsWith("rdma"))));
}

}  // namespace
}  // namespace assay::test
