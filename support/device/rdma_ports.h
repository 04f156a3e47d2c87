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

std::vector<RdmaPort> find_rdma_ports(const PciTree& tree, bool with_all_functions = false);

// One reading, in `before`.
Health read_rdma_port(const RdmaPort& port, const PciTree& tree);

// A short reading of each active port, for a run that may be stopped before its last full one.
std::vector<Health> read_active_ports();
std::vector<Health> mark_ports_gone_down(std::vector<Health> ports);  // only those get `after`

struct PortChoice {
  std::vector<std::string> names;
  std::string absence;       // why there is none
  Attributes facts;          // for the rank: nic, other_nics and nic_driver
  Metrics figures;           // nic_Gbps, nic_link_GBps and nic_distance
  bool is_for_jobs = false;  // and so worth a test that nobody asked for
};

// A rank's ports: those that `named` gives it, or else its share of the active compute ports that
// are nearest to its GPU. `bus_id` is empty without a GPU. Throws if a named port cannot be used.
PortChoice choose_ports(const PciTree& tree, const std::string& bus_id, const std::string& named,
                        int local_rank, int local_ranks);

// These take a port's name.
Metrics read_port_counters(const std::string& port);
double port_load_pct(const std::string& port);  // of its rate, in whole numbers; takes 10 ms
int best_gid_index(const std::string& port);    // for RoCE
std::string inactive_port_advice(const std::string& port);

}  // namespace assay
