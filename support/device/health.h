#pragma once

#include <string>
#include <vector>

#include "support/device/nvml.h"
#include "support/device/sysfs.h"

// Health is read twice: each rank reads its GPU, one rank of each node reads the node, and rank 0
// puts the readings together. `nvml` may be null throughout.
namespace assay {

// One reading, in `before`. ASSAY_SYSTEM_ROOT replaces "/" for sys, proc and dev.
std::vector<Health> read_health(Nvml* nvml, bool with_node);

// What a node says of itself, in the sys, proc and dev folders of `root`. docs/results.md explains
// the keys. One reading of the node, of each RDMA port and of the kernel log, in `before`.
std::vector<Health> read_node_health(const sysfs::Path& root, const Nvml* nvml);

// Adds how a rank's GPU is wired: host_link, host_link_GBps, ...
void add_wiring(const sysfs::Path& root, const std::string& bus_id, const Nvml* nvml,
                bool over_pcie, Attributes& facts, Metrics& figures);

// An `event` for each kind of Xid, SXid and PCIe error of each device in dev/kmsg, since the device
// was last reset. PCIe errors count only on `pci_devices`. A line may name another user's process,
// so no text of it is kept. Empty if the log cannot be read.
std::optional<std::vector<Health>> read_kernel_events(const sysfs::Path& root,
                                                      const std::set<sysfs::Path>& pci_devices);

// Both take the readings of all ranks, by rank, and need `result.ranks`. The first also gives each
// rank the figures of its links, from which `check` knows what rates to expect.
void add_health_before(Result& result, std::vector<std::vector<Health>> readings);
void add_health_after(Result& result, std::vector<std::vector<Health>> readings);

// In place of the second, in a run that was stopped: the ports of the first rank's node, as
// mark_ports_gone_down() gives them.
void add_ports_gone_down(Result& result, const std::vector<Health>& ports);

}  // namespace assay
