#include "support/device/node_health.h"

#include <algorithm>
#include <fstream>

#include <unistd.h>

#include "support/core/text.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNvidia = "0x10de";
constexpr std::string_view kAmd = "0x1002";

// Empty if the file cannot be read.
std::string first_line(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return std::string(trim(line));
}

// The number that a line such as "4: ACTIVE" or "400 Gb/sec (4X NDR)" starts with.
std::optional<double> leading_number(const fs::path& file) {
  const std::string line = first_line(file);
  return parse_number<double>(std::string_view(line).substr(0, line.find_first_of(": ")));
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::end(entry);
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

// A card that another driver holds, as for a virtual machine, is not this node's to use. Nor is a
// display card with no driver.
bool is_compute_gpu(const fs::path& device, const std::string& driver) {
  const std::string vendor = first_line(device / "vendor");
  if (vendor != kNvidia && vendor != kAmd) return false;
  const std::string type = first_line(device / "class");
  const bool ours = driver == "nvidia" || driver == "amdgpu";
  if (!ours && !driver.empty()) return false;
  if (vendor == kAmd) return type.starts_with("0x12") || type.starts_with("0x0380");
  return type.starts_with("0x0302") || (ours && type.starts_with("0x0300"));
}

// A container or a Slurm job sees every GPU on the bus, but may open only its own.
bool may_open(const fs::path& root, const std::string& bus_id) {
  constexpr std::string_view kLabel = "Device Minor:";
  std::ifstream information(root / "proc/driver/nvidia/gpus" / bus_id / "information");
  for (std::string line; std::getline(information, line);) {
    if (!line.starts_with(kLabel)) continue;
    const std::string name = "nvidia" + std::string(trim(line.erase(0, kLabel.size())));
    return access((root / "dev" / name).c_str(), R_OK | W_OK) == 0;
  }
  return false;
}

// The kernel goes on listing a card that has fallen off the bus, but its registers read as ones.
bool is_off_the_bus(const fs::path& device) {
  std::ifstream config;
  config.rdbuf()->pubsetbuf(nullptr, 0);
  config.open(device / "config", std::ios::binary);
  std::string header(12, '\0');  // up to the class: a virtual function's ids alone are all ones
  config.read(header.data(), static_cast<std::streamsize>(header.size()));
  return header.find_first_not_of('\xff') == std::string::npos;
}

std::optional<Health> count_gpus_on_bus(const fs::path& root, const Nvml* nvml) {
  const std::vector<fs::path> devices = entries_of(root / "sys/bus/pci/devices");
  if (devices.empty()) return std::nullopt;
  std::size_t gpus = 0;
  std::vector<std::string> broken;
  for (const fs::path& device : devices) {
    std::error_code unbound;
    const std::string driver = fs::read_symlink(device / "driver", unbound).filename();
    if (!is_compute_gpu(device, driver)) continue;
    ++gpus;
    const std::string bus_id = device.filename();
    // A sandbox's sysfs may name no driver for a GPU that works.
    if (driver.empty() && (nvml == nullptr || nvml->cannot_reach(bus_id))) {
      broken.push_back(bus_id + " has no driver");
    } else if (is_off_the_bus(device)) {
      broken.push_back(bus_id + " has fallen off the bus");
    } else if (nvml != nullptr && may_open(root, bus_id) && nvml->cannot_reach(bus_id)) {
      broken.push_back(bus_id + " does not answer the driver");
    }
  }
  Health node{.kind = "node"};
  node.before["gpus_on_bus"] = static_cast<double>(gpus);
  node.before["gpus_working"] = static_cast<double>(gpus - broken.size());
  if (!broken.empty()) node.facts["broken_gpus"] = join(broken, ", ");
  return node;
}

Health read_rdma_port(const fs::path& adapter, const fs::path& port) {
  Health health{.kind = "port",
                .name = adapter.filename().string() + ":" + port.filename().string()};
  if (std::string layer = first_line(port / "link_layer"); !layer.empty())
    health.facts["link_layer"] = std::move(layer);
  const auto read = [&](const char* key, const fs::path& file) {
    if (const auto number = leading_number(file)) health.before[key] = *number;
  };
  read("state", port / "state");
  read("rate_Gbps", port / "rate");
  for (const char* counter :
       {"link_downed", "link_error_recovery", "symbol_error", "port_rcv_errors",
        "port_xmit_discards", "local_link_integrity_errors"}) {
    read(counter, port / "counters" / counter);
  }
  // A virtual function has no link of its own, and says 0.
  if (leading_number(adapter / "device/current_link_width") > 0) {
    read("pcie_width", adapter / "device/current_link_width");
    read("max_pcie_width", adapter / "device/max_link_width");
  }
  return health;
}

}  // namespace

std::vector<Health> read_node_health(const fs::path& root, const Nvml* nvml) {
  std::vector<Health> health;
  if (auto node = count_gpus_on_bus(root, nvml)) health.push_back(std::move(*node));
  for (const fs::path& adapter : entries_of(root / "sys/class/infiniband")) {
    for (const fs::path& port : entries_of(adapter / "ports"))
      health.push_back(read_rdma_port(adapter, port));
  }
  return health;
}

}  // namespace assay
