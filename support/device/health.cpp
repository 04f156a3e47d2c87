#include "support/device/health.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <set>
#include <tuple>

#include <fmt/ranges.h>
#include <unistd.h>

#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/device/rdma_ports.h"

namespace assay {
namespace {

using Setting = std::optional<double>;

// Whether ACS sends traffic between the devices below a bridge up to the CPU. Only root may read
// the extended capabilities, which are a list in the configuration space.
std::optional<bool> redirects_peers(const sysfs::Path& bridge) {
  constexpr std::size_t kFirstExtended = 0x100;
  constexpr unsigned kAcs = 0x000d;
  constexpr unsigned kRedirects = 0x000c;  // of requests and of completions
  const std::string config = sysfs::first_bytes(bridge / "config", sysfs::kPageBytes);
  if (config.size() <= kFirstExtended) return std::nullopt;
  std::size_t at = kFirstExtended;
  // A damaged list may be a ring.
  for (int left = 256; left > 0 && at >= kFirstExtended && at + 8 <= config.size(); --left) {
    std::array<std::uint16_t, 4> words{};  // the id, the next entry, the abilities and the controls
    std::memcpy(words.data(), &config[at], sizeof words);
    if (words[0] == kAcs) return (words[3] & kRedirects) != 0;
    at = words[1] >> 4U;
  }
  return false;
}

Setting count_acs_bridges(const std::set<sysfs::Path>& devices) {
  Setting count;
  for (const sysfs::Path& device : devices) {
    if (!sysfs::first_line(device / "class").starts_with("0x0604")) continue;
    if (const auto redirects = redirects_peers(device))
      count = count.value_or(0) + (*redirects ? 1 : 0);
  }
  return count;
}

// A NIC reaches GPU memory through a peer-memory module, or through dma-buf, which only NVIDIA's
// open kernel module has.
Setting has_peer_memory(const sysfs::Path& root) {
  const std::string driver = sysfs::first_line(root / "proc/driver/nvidia/version");
  if (driver.empty() || !sysfs::is_present(root / "sys/module")) return std::nullopt;
  bool found = contains(driver, "Open Kernel Module");
  for (const char* module : {"nvidia_peermem", "nv_peer_mem", "efa_nv_peermem"})
    found |= sysfs::is_present(root / "sys/module" / module);
  return found;
}

// What can make sound hardware slow. `devices` are the GPUs, the adapters and their bridges.
Metrics read_node_settings(const PciTree& tree, const std::set<sysfs::Path>& devices) {
  const sysfs::Path& root = tree.root;
  Metrics settings{{"virtual", tree.is_virtual ? 1 : 0}};
  const auto keep = [&](const char* key, Setting setting) {
    if (setting) settings[key] = *setting;
  };
  keep("acs_bridges", count_acs_bridges(devices));
  if (!tree.gpus.empty()) {
    const std::string type = sysfs::first_line(tree.gpus.front().back() / "iommu_group/type");
    if (!type.empty()) keep("iommu_translates", type.starts_with("DMA"));
  }
  keep("peer_memory", has_peer_memory(root));
  constexpr unsigned kIpcLock = 14;  // the capability that lifts the limit, which root has
  const std::string capabilities = sysfs::line_after(root / "proc/self/status", "CapEff:");
  if ((std::strtoull(capabilities.c_str(), nullptr, 16) >> kIpcLock & 1U) == 0)
    keep("memlock_bytes", sysfs::number_in(root / "proc/self/limits", "Max locked memory"));
  std::error_code error;
  if (const auto shm = std::filesystem::space(root / "dev/shm", error); !error && shm.capacity > 0)
    keep("shm_bytes", shm.capacity);
  if (sysfs::is_present(root / "dev/nvidiactl"))
    keep("imex_channels", sysfs::entries_of(root / "dev/nvidia-caps-imex-channels").size());
  return settings;
}

// A container or a Slurm job sees every GPU on the bus, but may open only its own.
bool may_open(const sysfs::Path& root, const std::string& bus_id) {
  const std::string minor =
      sysfs::line_after(root / "proc/driver/nvidia/gpus" / bus_id / "information", "Device Minor:");
  return !minor.empty() && access((root / "dev" / ("nvidia" + minor)).c_str(), R_OK | W_OK) == 0;
}

// The kernel goes on listing a card that has fallen off the bus, but its registers read as ones.
bool is_off_the_bus(const sysfs::Path& device) {
  constexpr std::size_t kUpToClass = 12;  // a virtual function's ids alone are all ones
  return sysfs::first_bytes(device / "config", kUpToClass) == std::string(kUpToClass, '\xff');
}

void count_gpus_on_bus(const PciTree& tree, const Nvml* nvml, Health& node) {
  std::vector<std::string> broken;
  for (const PciPath& gpu : tree.gpus) {
    const std::string bus_id = gpu.back().filename();
    // A sandbox's sysfs may name no driver for a GPU that works.
    if (driver_of(gpu.back()).empty() && (nvml == nullptr || nvml->cannot_reach(bus_id))) {
      broken.push_back(bus_id + " has no driver");
    } else if (driver_of(gpu.back()) == "nouveau") {
      broken.push_back(bus_id + " is held by nouveau");
    } else if (is_off_the_bus(gpu.back())) {
      broken.push_back(bus_id + " has fallen off the bus");
    } else if (nvml != nullptr && may_open(tree.root, bus_id) && nvml->cannot_reach(bus_id)) {
      broken.push_back(bus_id + " does not answer the driver");
    }
  }
  node.before["gpus_on_bus"] = static_cast<double>(tree.gpus.size());
  node.before["gpus_working"] = static_cast<double>(tree.gpus.size() - broken.size());
  if (!broken.empty()) node.facts["broken_gpus"] = join(broken, ", ");
}

using HealthKey = std::tuple<std::string, std::string, std::string, Attributes>;

// A device has one event for each kind of error.
HealthKey key_of(const Health& health) {
  return {health.host, health.kind, health.name,
          health.kind == "event" ? health.facts : Attributes{}};
}

void say_whose(const RankInfo& rank, Health& health) {
  health.host = rank.host;
  if (health.kind != "gpu") return;
  health.name = fact_or(rank.facts, "bus_id");
  health.rank = rank.rank;
}

// Slower ports beside the fastest usually serve storage or management, and carry no collective.
void count_port(const Metrics& port, const std::string& kind, Metrics& node) {
  constexpr double kActive = 4;
  if (!port.contains("state") || port.at("state") != kActive || !port.contains("rate_Gbps")) return;
  const double rate = port.at("rate_Gbps");
  double& fastest = node[kind + "_Gbps"];
  if (rate > fastest) node[kind + "_ports"] = 0;
  fastest = std::max(fastest, rate);
  if (rate == fastest) ++node[kind + "_ports"];
}

}  // namespace

std::vector<Health> read_node_health(const sysfs::Path& root, const Nvml* nvml) {
  const PciTree tree(root);
  std::vector<Health> health;
  std::vector<PciPath> paths = tree.gpus;
  for (const RdmaPort& port : find_rdma_ports(tree)) {
    health.push_back(read_rdma_port(port, tree));
    if (port.role == "compute") paths.push_back(port.path);
  }
  std::set<sysfs::Path> devices;
  for (const PciPath& path : paths) devices.insert(path.begin(), path.end());
  const auto events = read_kernel_events(root, devices);
  if (!tree.has_devices && nvml == nullptr && !events) return health;

  Health node{.kind = "node", .before = read_node_settings(tree, devices)};
  if (tree.has_devices) count_gpus_on_bus(tree, nvml, node);
  if (const auto seconds = sysfs::number_in(root / "proc/uptime"))
    node.before["uptime_s"] = *seconds;
  node.before["kernel_log_read"] = events ? 1 : 0;
  if (events) health.insert(health.end(), events->begin(), events->end());
  health.insert(health.begin(), std::move(node));
  return health;
}

// A link that trained at half its width is the rules' concern. A copy is set against what it has.
void add_wiring(const sysfs::Path& root, const std::string& bus_id, const Nvml* nvml,
                bool over_pcie, Attributes& facts, Metrics& figures) {
  const PciTree tree(root);
  const PciPath path = tree.path_of(bus_id);
  facts["host_link"] = over_pcie ? "pcie" : "c2c";
  if (!over_pcie) return;
  if (path.size() > 1) {
    figures["gpus_on_uplink"] = static_cast<double>(std::ranges::count_if(
        tree.gpus, [&](const PciPath& other) { return shared_bridges(path, other) > 0; }));
  }
  Metrics link = tree.links_above(path);
  if (link.contains("port_pcie_width")) figures["port_pcie_width"] = link["port_pcie_width"];
  if (nvml == nullptr) return;
  link.merge(nvml->limits());
  link.merge(nvml->gauges());
  // An idle link drops to a slower generation, and keeps its lanes.
  double gbps = pcie_gbps(link["max_pcie_generation"],
                          link["pcie_width"] > 0 ? link["pcie_width"] : link["max_pcie_width"]);
  if (link["uplink_GBps"] > 0) gbps = std::min(gbps, link["uplink_GBps"]);
  if (gbps > 0) figures["host_link_GBps"] = gbps;
}

std::vector<Health> read_health(Nvml* nvml, bool with_node) {
  std::vector<Health> health;
  if (with_node) health = read_node_health(sysfs::root(), nvml);
  if (nvml == nullptr) return health;
  Health& gpu = health.emplace_back(Health{.kind = "gpu", .before = nvml->health()});
  const PciTree tree(sysfs::root());
  gpu.before.merge(tree.links_above(tree.path_of(nvml->bus_id())));
  if (const auto xids = nvml->xids()) {
    gpu.before["xid_kinds"] = static_cast<double>(xids->size());
    if (!xids->empty()) gpu.facts["xids"] = fmt::format("{}", fmt::join(*xids, ", "));
  }
  return health;
}

void add_health_before(Result& result, std::vector<std::vector<Health>> readings) {
  std::set<HealthKey> seen;  // ranks may share a GPU
  std::map<std::string, Metrics> ports_by_host;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    RankInfo& rank = result.ranks.at(i);
    for (Health& health : readings[i]) {
      say_whose(rank, health);
      for (const char* key : {"nvlinks_active", "nvlink_GBps", "nvswitch"}) {
        if (health.before.contains(key)) rank.figures[key] = health.before.at(key);
      }
      if (!seen.insert(key_of(health)).second) continue;
      const std::string role = fact_or(health.facts, "role", "management");
      if (role != "management") count_port(health.before, "rdma", ports_by_host[rank.host]);
      if (role == "compute") count_port(health.before, role, ports_by_host[rank.host]);
      result.health.push_back(std::move(health));
    }
  }
  for (RankInfo& rank : result.ranks) {
    const Metrics& ports = ports_by_host[rank.host];
    rank.figures.insert(ports.begin(), ports.end());
  }
}

void add_health_after(Result& result, std::vector<std::vector<Health>> readings) {
  std::map<HealthKey, Health> later;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    for (Health& health : readings[i]) {
      say_whose(result.ranks.at(i), health);
      later.try_emplace(key_of(health), health);
    }
  }
  for (Health& health : result.health) {
    const auto found = later.find(key_of(health));
    if (found == later.end()) {
      if (health.kind != "event") health.after = {{"lost", 1}};
      continue;
    }
    health.after = std::move(found->second.before);
    found->second.facts.erase("role");  // which a port's going down may change
    for (auto& [key, fact] : found->second.facts) health.facts[key] = std::move(fact);
    later.erase(found);
  }
  for (auto& [key, health] : later) {
    if (health.kind != "event") continue;
    std::swap(health.before, health.after);  // it happened during the run
    result.health.push_back(std::move(health));
  }
}

void add_ports_gone_down(Result& result, const std::vector<Health>& ports) {
  for (const Health& port : ports) {
    if (port.after.empty()) continue;
    if (result.health.empty()) add_health_before(result, {ports});  // it stopped during start-up
    const auto entry = std::ranges::find(
        result.health, HealthKey{result.ranks.front().host, port.kind, port.name, {}}, key_of);
    if (entry == result.health.end()) continue;
    entry->before["state"] = port.before.at("state");
    entry->after = port.after;
  }
}

}  // namespace assay
