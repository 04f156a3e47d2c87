#pragma once

#include "support/device/pcie.h"

namespace assay {

struct RdmaPort {
  std::string name;  // mlx5_0:1
  sysfs::Path adapter;
  sysfs::Path folder;
  PciPath path;
  std::string role;  // compute, storage or management
};

std::vector<RdmaPort> find_rdma_ports(const PciTree& tree);

// One reading, in `before`.
Health read_rdma_port(const RdmaPort& port, const PciTree& tree);

// The name of the compute port that is nearest to a GPU. Empty if the wiring does not tell.
std::string nearest_port(const PciPath& gpu, const std::vector<RdmaPort>& ports);

}  // namespace assay
