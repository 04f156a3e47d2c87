#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "support/core/control_groups.h"
#include "support/core/host_name.h"

namespace assay::sanitize {

// Looks up an environment variable; empty if it is not set.
using Environment = std::function<std::string(const char* name)>;
inline std::string from_environment(const char* name) { return variable_or(name); }

// This process's place among those that a launcher started.
struct Placement {
  std::optional<int> rank;
  int ranks = 1;
  int local_ranks = 1;
  std::string job;  // the same on all ranks and fit for a file name; empty if the launcher has none
};
Placement find_placement(const Environment& environment);

// The smaller of the kernel's limit and Slurm's, for all ranks on this node together.
std::optional<std::uint64_t> job_memory_limit(const ControlGroups& groups,
                                              const Environment& environment);

struct Cpus {
  int online = 1;
  int usable = 1;  // by affinity
  std::optional<int> quota;

  static Cpus of_this_process(const ControlGroups& groups);
};

// This rank's share of the CPUs. Left alone, racecheck on every rank sizes itself to the node.
int racecheck_workers(const Cpus& cpus, const Placement& placement, const Environment& environment);

}  // namespace assay::sanitize
