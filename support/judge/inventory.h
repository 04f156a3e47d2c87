#pragma once

#include <map>
#include <optional>
#include <string>

#include "support/judge/latest.h"

namespace assay {

struct GpuEquipment {
  Place place;
  std::optional<double> ecc;  // 1 for on
  std::optional<double> power_limit_w;
  std::optional<double> default_ecc = 1;
  std::optional<double> default_power_limit_w;
  std::string vbios;
};

struct PortEquipment {
  double gbits = 0;  // 0 unless it is active
  bool is_compute = false;
};

// What the results say that a node has. Where its runs differ, the worst counts.
struct NodeEquipment {
  Place place;
  Id slot = 0;
  bool from_assay = false;          // a log names only the GPUs that it happens to show
  std::map<Id, GpuEquipment> gpus;  // that took part in any run, by slot
  std::optional<int> gpus_on_bus;   // that work
  std::optional<int> rdma_ports;    // active, at `rdma_gbps`
  double rdma_gbps = 0;
  std::map<std::string, PortEquipment> ports;
  bool ran_cases = false;  // and did not only read its health
  std::size_t most_gpus_in_a_run = 0;
  std::size_t gpus_in_latest_run = 0;
  std::int64_t latest_date = 0;
  std::string driver;
  std::string why_no_gpu;  // of a run that would have used one

  std::string model() const { return gpus.empty() ? "" : gpus.begin()->second.place.model; }
  int gpu_count() const { return gpus_on_bus.value_or(static_cast<int>(gpus.size())); }
};

// By node, as Place::nodes names them.
using Inventory = std::map<std::string, NodeEquipment>;

// A GPU's or a port's counts at both ends of one run, and those of its last two runs by date.
struct ErrorCounts {
  Id participant;
  std::vector<std::pair<double, double>> ends{};
};

// With --latest, only what no later run has read again.
void add_to_inventory(RunView& run, Inventory& inventory);

}  // namespace assay
