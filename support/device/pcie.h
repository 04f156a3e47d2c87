#pragma once

#include "support/core/results/result.h"
#include "support/device/sysfs.h"

// How the node's devices are wired to its CPUs. docs/results.md explains the keys.
namespace assay {

// The folders of a device's root port, of the switch ports below that, and last of the device.
using PciPath = std::vector<sysfs::Path>;

PciPath pci_path_of(const sysfs::Path& device);

// How many bridges two devices share. With none, traffic between them crosses a CPU.
std::size_t shared_bridges(const PciPath& a, const PciPath& b);

std::string driver_of(const sysfs::Path& device);  // empty without one

// One direction of a link. 0 for an unknown generation.
double pcie_gbps(double generation, double width);

struct PciTree {
  explicit PciTree(const sysfs::Path& system_root);

  PciPath path_of(const std::string& bus_id) const;

  // port_pcie_width, uplink_GBps and max_uplink_GBps, as far as they are known.
  Metrics links_above(const PciPath& device) const;

  // What the narrowest hop to a device should carry, in GB/s, or 0 if that is not known.
  double best_gbps_to(const PciPath& device) const;

  sysfs::Path root;
  bool has_devices = false;
  bool is_virtual = false;    // the hypervisor then makes up what the bridges could do
  std::vector<PciPath> gpus;  // other jobs' too
};

}  // namespace assay
