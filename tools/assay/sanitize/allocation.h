#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "support/core/control_groups.h"

namespace assay::sanitize {

// This process's place among those that a launcher started.
struct Placement {
  std::optional<int> rank;
  int ranks = 1;
  int local_ranks = 1;
  std::string job;  // the same on all ranks and fit for a file name; empty if the launcher has none
};
Placement find_placement();

// The smaller of the kernel's limit and Slurm's, for all ranks on this node together.
std::optional<std::uint64_t> job_memory_limit(const ControlGroups& groups);

struct Cpus {
  int online = 1;
  int usable = 1;  // by affinity
  std::optional<int> quota;

  static Cpus of_this_process(const ControlGroups& groups);
};

// This rank's share of the CPUs. Left alone, racecheck on every rank sizes itself to the node.
int racecheck_workers(const Cpus& cpus, const Placement& placement);

}  // namespace assay::sanitize
