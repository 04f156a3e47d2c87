#include "support/device/pcie.h"

#include <algorithm>
#include <array>

#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay {
namespace {

constexpr std::array kGigatransfers{2.5, 5.0, 8.0, 16.0, 32.0, 64.0};  // by generation
constexpr std::array kEncodings{8.0 / 10,    8.0 / 10,    128.0 / 130,
                                128.0 / 130, 128.0 / 130, 242.0 / 256};

struct PcieLink {
  double generation = 0;  // both are 0 if unknown
  double width = 0;

  double gbps() const { return pcie_gbps(generation, width); }
};

// `which` is "current" or "max". A device without a link says 0 or 255 lanes.
PcieLink link_of(const sysfs::Path& device, const std::string& which) {
  const auto speed = sysfs::number_in(device / (which + "_link_speed"));
  const double width = sysfs::number_in(device / (which + "_link_width")).value_or(0);
  const auto* found = std::ranges::find(kGigatransfers, speed.value_or(0));
  return {
      found == kGigatransfers.end() ? 0 : static_cast<double>(found - kGigatransfers.begin() + 1),
      width <= 32 ? width : 0};
}

// A card that another driver holds, as for a virtual machine, is not this node's to use. Nor is a
// display card with no driver, or with nouveau.
bool is_compute_gpu(const sysfs::Path& device) {
  constexpr std::string_view kNvidia = "0x10de";
  constexpr std::string_view kAmd = "0x1002";
  const std::string vendor = sysfs::first_line(device / "vendor");
  if (vendor != kNvidia && vendor != kAmd) return false;
  const std::string type = sysfs::first_line(device / "class");
  const std::string driver = driver_of(device);
  const bool ours = driver == "nvidia" || driver == "amdgpu";
  if (!ours && !driver.empty() && driver != "nouveau") return false;
  if (vendor == kAmd) return type.starts_with("0x12") || type.starts_with("0x0380");
  return type.starts_with("0x0302") || (ours && type.starts_with("0x0300"));
}

// Arm CPUs have no flag for it, so there the firmware's vendor tells.
bool runs_under_hypervisor(const sysfs::Path& root) {
  const std::string flags = sysfs::line_after(root / "proc/cpuinfo", "flags");
  if (!flags.empty()) return std::ranges::count(split(flags, ' '), "hypervisor") > 0;
  return is_one_of(sysfs::first_line(root / "sys/class/dmi/id/sys_vendor"),
                   {"QEMU", "Amazon EC2", "Google", "Microsoft Corporation", "VMware, Inc."});
}

}  // namespace

PciPath pci_path_of(const sysfs::Path& device) {
  std::error_code error;
  sysfs::Path folder = std::filesystem::canonical(device, error);
  if (error) return {};
  const auto is_bus_id = [](const std::string& name) {
    return std::ranges::count(name, ':') == 2 && name.find('.') != std::string::npos;
  };
  PciPath path{folder};
  while (is_bus_id((folder = folder.parent_path()).filename())) path.insert(path.begin(), folder);
  return path;
}

std::size_t shared_bridges(const PciPath& a, const PciPath& b) {
  return static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
}

std::string driver_of(const sysfs::Path& device) {
  std::error_code unbound;
  return std::filesystem::read_symlink(device / "driver", unbound).filename();
}

double pcie_gbps(double generation, double width) {
  if (generation < 1 || generation > kGigatransfers.size()) return 0;
  const auto index = static_cast<std::size_t>(generation) - 1;
  return kGigatransfers.at(index) * kEncodings.at(index) * width / 8;
}

PciTree::PciTree(const sysfs::Path& system_root)
    : root(system_root), is_virtual(runs_under_hypervisor(system_root)) {
  for (const sysfs::Path& device : sysfs::entries_of(root / "sys/bus/pci/devices")) {
    has_devices = true;
    if (!is_compute_gpu(device)) continue;
    if (PciPath path = pci_path_of(device); !path.empty()) gpus.push_back(std::move(path));
  }
}

PciPath PciTree::path_of(const std::string& bus_id) const {
  return bus_id.empty() ? PciPath{} : pci_path_of(root / "sys/bus/pci/devices" / bus_id);
}

// A link that has trained below what its card and its slot can do is a fault, and no excuse.
double PciTree::best_gbps_to(const PciPath& device) const {
  if (device.empty()) return 0;
  const bool knows_slot = !is_virtual && device.size() > 1;
  const PcieLink card = link_of(device.back(), knows_slot ? "max" : "current");
  const PcieLink slot = knows_slot ? link_of(device[device.size() - 2], "max") : card;
  const double own =
      pcie_gbps(std::min(card.generation, slot.generation), std::min(card.width, slot.width));
  const double uplink = links_above(device)["max_uplink_GBps"];
  return uplink > 0 && (own == 0 || uplink < own) ? uplink : own;
}

// From the device upwards, each two entries of its path are the ends of one link.
Metrics PciTree::links_above(const PciPath& device) const {
  constexpr double kOldestRealGeneration = 3;  // emulated switches claim the first
  Metrics figures;
  const auto lower = [&](const char* key, double value) {
    double& least = figures.try_emplace(key, value).first->second;
    least = std::min(least, value);
  };
  if (device.size() >= 2 && !is_virtual) {
    const double width = link_of(device[device.size() - 2], "max").width;
    if (width > 0) figures["port_pcie_width"] = width;
  }
  for (auto below = std::ssize(device) - 3; below >= 0; below -= 2) {
    const sysfs::Path& upstream = device[static_cast<std::size_t>(below)];
    const PcieLink now = link_of(upstream, "current");
    const PcieLink own = link_of(upstream, "max");
    if (now.gbps() == 0 || std::max(now.generation, own.generation) < kOldestRealGeneration)
      continue;
    lower("uplink_GBps", now.gbps());
    const PcieLink port = is_virtual || below == 0
                              ? PcieLink{}
                              : link_of(device[static_cast<std::size_t>(below) - 1], "max");
    const PcieLink best{std::min(own.generation, port.generation), std::min(own.width, port.width)};
    lower("max_uplink_GBps", best.gbps() > 0 ? best.gbps() : now.gbps());
  }
  return figures;
}

}  // namespace assay
