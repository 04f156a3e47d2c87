#include "support/device/health.h"

#include <cstdlib>

#include <gmock/gmock.h>

#include "tests/common/fake_nvml.h"
#include "tests/common/fake_sysfs.h"

namespace assay {
namespace {

TEST(NodeHealth, CountsTheGpusThatShouldWorkAndNamesThoseThatDoNot) {
  const test::FakeSysfs node;
  EXPECT_THAT(read_node_health(node.root(), nullptr), testing::IsEmpty());
  for (const char* bus_id : {"fallen", "silent", "sound", "of-another-job"}) {
    node.add_pci_device(bus_id);
    node.write(std::string("proc/driver/nvidia/gpus/") + bus_id + "/information",
               std::string("Model: \t\t H100\nDevice Minor: \t ") + (bus_id[0] == 'o' ? "1" : "0"));
  }
  node.write("dev/nvidia0", "");
  node.write("sys/bus/pci/devices/fallen/config", std::string(64, '\xff'));
  node.add_pci_device("unbound", "");
  node.add_pci_device("amd", "amdgpu", "0x1002", "0x120000");
  node.add_pci_device("passed-through", "vfio-pci");
  node.add_pci_device("display", "", "0x10de", "0x030000");
  node.add_pci_device("nvswitch", "", "0x10de", "0x068000");
  const test::FakeNvml nvml;
  nvml.set("handle", "!6", {"unbound"});
  nvml.set("handle", "!999", {"silent"});
  nvml.set("handle", "!6", {"of-another-job"});

  const Health health = read_node_health(node.root(), nvml.open().get()).at(0);
  EXPECT_EQ(
      health.before,
      (Metrics{{"gpus_on_bus", 6}, {"gpus_working", 3}, {"kernel_log_read", 0}, {"virtual", 0}}));
  EXPECT_EQ(
      health.facts.at("broken_gpus"),
      "fallen has fallen off the bus, silent does not answer the driver, unbound has no driver");
}

TEST(NodeHealth, LeavesOutWhatAPortDoesNotSay) {
  const test::FakeSysfs node;
  node.add_port("mlx5_0", "1: DOWN", "2.5 Gb/sec (1X SDR)");
  node.write("sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error", "N/A (no PMA)");
  node.write("sys/class/infiniband/mlx5_0/device/current_link_width", "0");
  const Health port = read_node_health(node.root(), nullptr).at(0);
  EXPECT_EQ(port.name, "mlx5_0:1");
  EXPECT_EQ(port.before,
            (Metrics{{"state", 1}, {"rate_Gbps", 2.5}, {"width", 1}, {"link_downed", 0}}));
}

TEST(NodeHealth, AVirtualFunctionIsNoPortBesideItsAdapter) {
  const test::FakeSysfs node;
  for (const char* adapter : {"mlx5_0", "mlx5_1"}) {
    node.add_port(adapter);
    node.write(std::string("sys/class/infiniband/") + adapter + "/device/class", "0x020000");
  }
  const std::string adapters = node.root() + "/sys/class/infiniband/";
  std::filesystem::create_symlink(adapters + "mlx5_0/device", adapters + "mlx5_1/device/physfn");
  const std::vector<Health> health = read_node_health(node.root(), nullptr);
  ASSERT_EQ(health.size(), 1U);
  EXPECT_EQ(health[0].name, "mlx5_0:1");
}

TEST(NodeHealth, AGpuThatNouveauHoldsDoesNotWork) {
  const test::FakeSysfs node;
  node.add_pci_device("0000:18:00.0", "nouveau");
  const Health health = read_node_health(node.root(), nullptr).at(0);
  EXPECT_EQ(health.before.at("gpus_on_bus"), 1);
  EXPECT_EQ(health.before.at("gpus_working"), 0);
}

TEST(NodeHealth, KeepsOnlyTheCodeDeviceAndAgeOfAnEvent) {
  const test::FakeSysfs node;
  node.write("proc/uptime", "100.5 3.0");
  node.write(
      "dev/kmsg",
      "4,1,10000000,-;NVRM: Xid (PCI:0000:9B:00): 119, pid=4, name=before_a_reset\n"
      "4,2,20000000,-;NVRM: GPU at PCI:0000:9b:00: GPU-509665ad\n"
      "4,3,30000000,-;NVRM: Xid (PCI:0000:9b:00): 79, pid=5, name=secret\n"
      " SUBSYSTEM=pci\n"
      "4,4,40000000,-;NVRM: Xid (PCI:0000:9b:00): 79, pid=5, name=secret\n"
      "3,5,50000000,-;Killed process 6 (Xid (PCI:1): 48, )\n"
      "3,6,60000000,-;nvme 0000:01:00.0: PCIe Bus Error: severity=Uncorrected (Fatal), type=");
  const std::vector<Health> health = read_node_health(node.root(), nullptr);
  ASSERT_EQ(health.size(), 2U);
  EXPECT_EQ(health[1].name, "0000:9b:00.0");
  EXPECT_EQ(health[1].facts, (Attributes{{"source", "Xid"}, {"code", "79"}}));
  EXPECT_EQ(health[1].before, (Metrics{{"count", 2}, {"age_s", 60}}));
}

TEST(NodeHealth, AKernelLogThatIsNoLogIsNotRead) {
  for (const char* target : {"/dev/null", "/", "/absent"}) {
    const test::FakeSysfs node;
    node.add_pci_device("gpu");
    node.write("dev/other", "");
    std::filesystem::create_symlink(target, node.root() + "/dev/kmsg");
    EXPECT_EQ(read_node_health(node.root(), nullptr).at(0).before.at("kernel_log_read"), 0)
        << target;
  }
}

TEST(Health, JoinsBothReadingsOfAllRanks) {
  const test::FakeSysfs node;
  node.add_port("a_storage", "4: ACTIVE", "200 Gb/sec (4X HDR)");
  node.add_port("b");
  node.add_port("c");
  node.add_port("d_unused", "1: DOWN", "800 Gb/sec (4X XDR)");
  setenv("ASSAY_SYSTEM_ROOT", node.root().c_str(), 1);
  const test::FakeNvml fake;
  const auto nvml = fake.open();
  Result result;
  for (const int rank : {0, 1, 2})
    result.ranks.push_back({rank, rank < 2 ? "n1" : "n2", 0, {{"bus_id", "18"}}});
  const auto readings = [&] {
    return std::vector{read_health(nvml.get(), true), read_health(nvml.get(), false),
                       read_health(nullptr, false)};
  };
  add_health_before(result, readings());
  fake.set("remap_pending", "1");
  fake.set("xids", "63,48");
  std::filesystem::remove_all(node.root() + "/sys/class/infiniband/c");
  add_health_after(result, readings());
  unsetenv("ASSAY_SYSTEM_ROOT");

  EXPECT_EQ(result.ranks[1].figures, (Metrics{{"nvlinks_active", 18},
                                              {"nvlink_GBps", 26.562},
                                              {"nvswitch", 1},
                                              {"compute_ports", 2},
                                              {"compute_Gbps", 400},
                                              {"rdma_ports", 2},
                                              {"rdma_Gbps", 400}}));
  EXPECT_THAT(result.ranks[2].figures, testing::IsEmpty());
  ASSERT_EQ(result.health.size(), 6U);  // the node, its ports, and the shared GPU once
  EXPECT_EQ(result.health[2].after, result.health[2].before);
  EXPECT_EQ(result.health[3].after, (Metrics{{"lost", 1}}));
  const Health& gpu = result.health[5];
  EXPECT_EQ(std::tie(gpu.host, gpu.name, gpu.rank), std::make_tuple("n1", "18", 0));
  EXPECT_EQ(gpu.before.at("remap_pending"), 0);
  EXPECT_EQ(gpu.after.at("remap_pending"), 1);
  EXPECT_EQ(gpu.facts.at("xids"), "48, 63");
}

}  // namespace
}  // namespace assay
