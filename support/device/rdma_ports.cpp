#include "support/device/rdma_ports.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <set>
#include <thread>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/text.h"

namespace assay {
namespace {

// InfiniBand keeps its counters in counters/. RoCE and EFA keep theirs in hw_counters/, where each
// driver has names of its own for them.
constexpr auto kPortCounters = std::to_array<std::pair<const char*, const char*>>({
    {"link_downed", "link_downed"},
    {"link_error_recovery", "link_error_recovery"},
    {"local_link_integrity_errors", "local_link_integrity_errors"},
    {"symbol_error", "symbol_error"},
    {"port_xmit_discards", "port_xmit_discards"},
    {"port_rcv_errors", "port_rcv_errors rx_icrc_encapsulated"},
    {"port_rcv_packets", "port_rcv_packets rx_pkts rcvd_pkts"},
    {"lost_packets",
     "local_ack_timeout_err packet_seq_err implied_nak_seq_err rx_drops retrans_timeout_events "
     "completer_retry_err"},
});

bool is_port_active(const RdmaPort& port) { return sysfs::number_in(port.folder / "state") == 4; }

// From HGX B200 on, an InfiniBand adapter manages the NVSwitches. Its product data says so, but
// only to root. No adapter for a network has four InfiniBand ports.
bool manages_nvswitches(const RdmaPort& port, const std::vector<RdmaPort>& all) {
  constexpr double kFastestGbits = 100;
  if (port.path.empty() || sysfs::first_line(port.folder / "link_layer") != "InfiniBand" ||
      sysfs::number_in(port.folder / "rate") > kFastestGbits) {
    return false;
  }
  const auto is_on_same_card = [&](const RdmaPort& other) {
    return !other.path.empty() && !sysfs::is_present(other.path.back() / "physfn") &&
           sysfs::Path(other.path.back()).replace_extension() ==
               sysfs::Path(port.path.back()).replace_extension();
  };
  return (port.path.size() > 1 && std::ranges::count_if(all, is_on_same_card) >= 4) ||
         sysfs::first_bytes(port.path.back() / "vpd", 512).find("SW_MNG") != std::string::npos;
}

sysfs::Path folder_of_port(const std::string& port) {
  const std::size_t colon = port.rfind(':');
  return sysfs::root() / "sys/class/infiniband" / port.substr(0, colon) / "ports" /
         port.substr(colon + 1);
}

Metrics counters_in(const sysfs::Path& port) {
  Metrics counters;
  for (const auto& [key, files] : kPortCounters) {
    for (const std::string_view file : split(files, ' ')) {
      for (const char* folder : {"counters", "hw_counters"}) {
        if (const auto count = sysfs::number_in(port / folder / file)) counters[key] += *count;
      }
    }
  }
  return counters;
}

bool shares_cpu(const PciPath& gpu, const RdmaPort& port) {
  if (gpu.empty() || port.path.empty()) return false;
  const auto numa_node = sysfs::number_in(gpu.back() / "numa_node");
  return numa_node && numa_node == sysfs::number_in(port.path.back() / "numa_node");
}

// A faster port on the other CPU comes before a slower one on the GPU's own, which serves storage
// or management.
std::vector<const RdmaPort*> nearest_ports(const PciPath& gpu, const std::vector<RdmaPort>& ports) {
  std::map<std::tuple<std::size_t, double, bool>, std::vector<const RdmaPort*>> by_merit{{}};
  for (const RdmaPort& port : ports) {
    if (port.role != "compute" || !is_port_active(port)) continue;
    const double rate = sysfs::number_in(port.folder / "rate").value_or(0);
    by_merit[{shared_bridges(gpu, port.path), rate, shares_cpu(gpu, port)}].push_back(&port);
  }
  return by_merit.rbegin()->second;
}

// Most servers and clouds have a port that can do RoCE but only serves management or storage. It
// may be throttled or have no address, and no node should be drained for that.
bool carries_collectives(const RdmaPort& port, double gbits, bool is_beside_gpu) {
  const bool is_likely =
      is_beside_gpu || sysfs::first_line(port.folder / "link_layer") != "Ethernet";
  return gbits >= (is_likely ? 100 : 400);
}

const RdmaPort& port_named(std::string_view name, const std::vector<RdmaPort>& ports) {
  std::vector<std::string> known;
  for (const RdmaPort& port : ports) {
    if (port.name != name && port.adapter.filename() != name) {
      known.push_back(port.name);
    } else if (is_port_active(port)) {
      return port;
    } else {
      throw Unavailable(inactive_port_advice(port.name));
    }
  }
  throw UsageError(fmt::format("this node has no RDMA port '{}': {}", name,
                               known.empty() ? "it has none, so load its adapter's driver"
                                             : "choose from " + first_few(known, 16)));
}

}  // namespace

// Where active ports share PCIe switches with GPUs, those carry the collectives.
std::vector<RdmaPort> find_rdma_ports(const PciTree& tree, bool with_all_functions) {
  std::vector<RdmaPort> ports;
  for (const sysfs::Path& adapter : sysfs::entries_of(tree.root / "sys/class/infiniband")) {
    for (const sysfs::Path& folder : sysfs::entries_of(adapter / "ports")) {
      ports.push_back({adapter.filename().string() + ":" + folder.filename().string(), adapter,
                       folder, pci_path_of(adapter / "device"), "compute"});
    }
  }
  // Virtual functions share their adapter's cable, so one stands for it only where it is hidden.
  std::set<PciPath> adapters;
  for (const RdmaPort& port : ports) adapters.insert(port.path);
  std::erase_if(ports, [&](const RdmaPort& port) {
    const PciPath physical = pci_path_of(port.adapter / "device/physfn");
    return !with_all_functions && !physical.empty() && !adapters.insert(physical).second;
  });
  const auto is_beside_gpu = [&](const RdmaPort& port) {
    return std::ranges::any_of(
        tree.gpus, [&](const PciPath& gpu) { return shared_bridges(gpu, port.path) > 0; });
  };
  bool has_rails = false;
  for (RdmaPort& port : ports) {
    if (manages_nvswitches(port, ports)) port.role = "management";
    has_rails |= port.role == "compute" && is_beside_gpu(port) && is_port_active(port);
  }
  for (RdmaPort& port : ports) {
    if (has_rails && port.role == "compute" && !is_beside_gpu(port)) port.role = "storage";
  }
  return ports;
}

Health read_rdma_port(const RdmaPort& port, const PciTree& tree) {
  Health health{.kind = "port",
                .name = port.name,
                .facts = {{"role", port.role},
                          {"link_layer", sysfs::first_line(port.folder / "link_layer")},
                          {"firmware", sysfs::first_line(port.adapter / "fw_ver")},
                          {"board_id", sysfs::first_line(port.adapter / "board_id")}},
                .before = tree.links_above(port.path)};
  std::erase_if(health.facts, [](const auto& fact) { return fact.second.empty(); });
  const auto read = [&](const char* key, const sysfs::Path& file) {
    if (const auto number = sysfs::number_in(file)) health.before[key] += *number;
  };
  read("state", port.folder / "state");
  read("phys_state", port.folder / "phys_state");
  read("rate_Gbps", port.folder / "rate");
  const std::string rate = sysfs::first_line(port.folder / "rate");  // "400 Gb/sec (4X NDR)"
  const std::string lanes = rate.substr(rate.find('(') + 1);
  if (const auto width = sysfs::leading_number(lanes.substr(0, lanes.find('X')));
      width && lanes != rate)
    health.before["width"] = *width;
  health.before.merge(counters_in(port.folder));
  // A virtual function has no link of its own, and says 0.
  if (sysfs::number_in(port.adapter / "device/current_link_width") > 0) {
    read("pcie_width", port.adapter / "device/current_link_width");
    read("max_pcie_width", port.adapter / "device/max_link_width");
    read("pcie_GTps", port.adapter / "device/current_link_speed");
    const auto own = sysfs::number_in(port.adapter / "device/max_link_speed");
    const auto slot = sysfs::number_in(port.adapter / "device/../max_link_speed");
    if (own && slot && !tree.is_virtual) health.before["max_pcie_GTps"] = std::min(*own, *slot);
  }
  return health;
}

std::vector<Health> read_active_ports() {
  std::vector<Health> active;
  for (const RdmaPort& port : find_rdma_ports(PciTree(sysfs::root()))) {
    if (port.role == "management" || !is_port_active(port)) continue;
    const double rate = sysfs::number_in(port.folder / "rate").value_or(0);
    active.push_back({.kind = "port",
                      .name = port.name,
                      .facts = {{"role", port.role}},
                      .before = {{"state", 4}, {"rate_Gbps", rate}}});
  }
  return active;
}

std::vector<Health> mark_ports_gone_down(std::vector<Health> ports) {
  for (Health& port : ports) {
    const auto state = sysfs::number_in(folder_of_port(port.name) / "state");
    if (state && *state < 4) port.after = {{"state", *state}};
    if (!sysfs::is_present(folder_of_port(port.name))) port.after = {{"lost", 1}};
  }
  return ports;
}

// GPUs that have the same nearest ports divide them, other jobs' GPUs too. So every port is tested,
// and a job tests its own.
PortChoice choose_ports(const PciTree& tree, const std::string& bus_id, const std::string& named,
                        int local_rank, int local_ranks) {
  const std::vector<RdmaPort> ports = find_rdma_ports(tree, !named.empty());
  const PciPath gpu = tree.path_of(bus_id);
  std::vector<const RdmaPort*> nearest = nearest_ports(gpu, ports);
  auto place = static_cast<std::size_t>(local_rank);
  auto rivals = static_cast<std::size_t>(local_ranks);
  if (!named.empty()) {
    const std::vector<std::string_view> names = split(named, ',');
    nearest = {&port_named(names[place % names.size()], ports)};
  } else if (!nearest.empty() && std::ranges::count(tree.gpus, gpu) > 0) {
    rivals = 0;
    for (const PciPath& other : tree.gpus) {
      if (other == gpu) place = rivals;
      if (nearest_ports(other, ports) == nearest) ++rivals;
    }
  }
  if (nearest.empty()) {
    return {.absence = ports.empty() ? "this node has no RDMA port"
                                     : inactive_port_advice(ports.front().name)};
  }
  const std::size_t first = place * nearest.size() / rivals;
  const RdmaPort& own = *nearest[first];
  PortChoice choice{.names = {own.name}, .facts = {{"nic", own.name}}};
  for (std::size_t i = first + 1; i < (place + 1) * nearest.size() / rivals; ++i)
    choice.names.push_back(nearest[i]->name);
  if (choice.names.size() > 1)
    choice.facts["other_nics"] = join({choice.names.begin() + 1, choice.names.end()}, ",");
  const bool is_software = sysfs::is_present(own.adapter / "parent");  // its Ethernet interface
  choice.facts["nic_driver"] = is_software ? "software" : driver_of(own.adapter / "device");
  const double gbits = sysfs::number_in(own.folder / "rate").value_or(0);
  const bool is_beside = shared_bridges(gpu, own.path) > 0;
  const double beyond_switch = shares_cpu(gpu, own) ? 1 : 2;
  choice.figures = {{"nic_Gbps", gbits}, {"nic_distance", is_beside ? 0 : beyond_switch}};
  choice.is_for_jobs = is_software || !named.empty() || carries_collectives(own, gbits, is_beside);
  if (const double gbps = tree.best_gbps_to(own.path); gbps > 0)
    choice.figures["nic_link_GBps"] = gbps;
  return choice;
}

Metrics read_port_counters(const std::string& port) { return counters_in(folder_of_port(port)); }

double port_load_pct(const std::string& port) {
  const sysfs::Path folder = folder_of_port(port);
  const auto bytes = [&] {
    const auto count = [](const sysfs::Path& file) { return sysfs::number_in(file).value_or(0); };
    double sum =
        4 * (count(folder / "counters/port_xmit_data") + count(folder / "counters/port_rcv_data"));
    // On RoCE those leave out TCP, which storage may use.
    for (const sysfs::Path& interface : sysfs::entries_of(folder / "../../device/net"))
      sum += count(interface / "statistics/tx_bytes") + count(interface / "statistics/rx_bytes");
    return sum;
  };
  const double before = bytes();
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const double gbits = std::max(0.0, bytes() - before) * 8 / 10e6;
  return std::floor(100 * gbits / std::max(1.0, sysfs::number_in(folder / "rate").value_or(0)));
}

// RoCE v2 crosses routers and v1 does not. Nor does a link-local address, of either family.
int best_gid_index(const std::string& port) {
  constexpr std::string_view kIpv4 = "0000:0000:0000:0000:0000:ffff:";
  constexpr int kBestMerit = 6;
  const sysfs::Path folder = folder_of_port(port);
  std::pair best{-1, 0};  // its merit and its index
  for (int index = 0; best.first < kBestMerit; ++index) {
    const std::string file = std::to_string(index);
    const std::string gid = sysfs::first_line(folder / "gids" / file);
    if (gid.empty()) break;
    if (gid.ends_with(":0000:0000:0000:0000")) continue;
    int merit = gid.starts_with(kIpv4) ? 2 : 1;
    if (gid.starts_with("fe80") || gid.starts_with(std::string(kIpv4) + "a9fe")) merit = 0;
    if (sysfs::first_line(folder / "gid_attrs/types" / file) == "RoCE v2") merit += 4;
    if (merit > best.first) best = {merit, index};
  }
  return best.second;
}

std::string inactive_port_advice(const std::string& port) {
  const bool has_link = sysfs::number_in(folder_of_port(port) / "state") > 1;
  return port + (has_link
                     ? " has a link but is not active: start a subnet manager"
                     : " is down: check its cable and switch port, and bring its interface up");
}

}  // namespace assay
