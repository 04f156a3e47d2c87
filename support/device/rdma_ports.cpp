#include "support/device/rdma_ports.h"

#include <algorithm>
#include <array>
#include <set>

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
     "local_ack_timeout_err packet_seq_err rx_drops retrans_timeout_events rcvd_seq_err"},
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

}  // namespace

// Where active ports share PCIe switches with GPUs, those carry the collectives.
std::vector<RdmaPort> find_rdma_ports(const PciTree& tree) {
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
    return !physical.empty() && !adapters.insert(physical).second;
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
  for (const auto& [key, files] : kPortCounters) {
    for (const std::string_view file : split(files, ' ')) {
      for (const char* folder : {"counters", "hw_counters"}) read(key, port.folder / folder / file);
    }
  }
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

std::string nearest_port(const PciPath& gpu, const std::vector<RdmaPort>& ports) {
  if (gpu.empty()) return {};
  const auto numa_node = sysfs::number_in(gpu.back() / "numa_node");
  std::string nearest;
  std::size_t closest = 0;
  for (const RdmaPort& port : ports) {
    if (port.role != "compute" || port.path.empty() || !is_port_active(port)) continue;
    const bool on_same_cpu =
        numa_node && numa_node == sysfs::number_in(port.path.back() / "numa_node");
    const std::size_t closeness = 2 * shared_bridges(gpu, port.path) + (on_same_cpu ? 1 : 0);
    if (closeness <= closest) continue;
    closest = closeness;
    nearest = port.name;
  }
  return nearest;
}

}  // namespace assay
