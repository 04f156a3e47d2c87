#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "tools/assay/check/rules.h"

namespace assay {

struct GpuEquipment {
  Subject subject;
  std::optional<double> ecc;  // 1 for on
  std::optional<double> power_limit_w;
  std::string vbios;
};

// What the results say that a node has.
struct NodeEquipment {
  Subject subject;
  bool from_assay = false;                   // a log names only the GPUs that it happens to show
  std::map<std::string, GpuEquipment> gpus;  // that took part, by Subject::gpu_key
  std::optional<int> gpus_on_bus;            // that work
  std::optional<int> rdma_ports;             // active, at `rdma_gbps`
  double rdma_gbps = 0;
  std::string driver;
  std::string why_no_gpu;  // of a run that would have used one

  std::string model() const { return gpus.empty() ? "" : gpus.begin()->second.subject.model; }
  int gpu_count() const { return std::max(static_cast<int>(gpus.size()), gpus_on_bus.value_or(0)); }
};

// By node, as Subject::nodes names them.
using Inventory = std::map<std::string, NodeEquipment>;

void add_to_inventory(const RunView& run, Inventory& inventory);

}  // namespace assay
