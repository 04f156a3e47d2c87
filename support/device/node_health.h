#pragma once

#include <set>
#include <vector>

#include "support/device/nvml.h"
#include "support/device/pcie.h"

// What a node says of itself, in the sys, proc and dev folders of `root`. docs/results.md explains
// the keys. `nvml` may be null.
namespace assay {

// One reading of a node, of each RDMA port and of the kernel log, in `before`.
std::vector<Health> read_node_health(const sysfs::Path& root, const Nvml* nvml);

// What can make sound hardware slow. `devices` are the GPUs, the adapters and their bridges.
Metrics read_node_settings(const PciTree& tree, const std::set<sysfs::Path>& devices);

// Adds how a rank's GPU is wired: host_link, host_link_GBps, ...
void add_wiring(const sysfs::Path& root, const std::string& bus_id, const Nvml* nvml,
                bool over_pcie, Attributes& facts, Metrics& figures);

}  // namespace assay
