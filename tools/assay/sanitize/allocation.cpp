#include "tools/assay/sanitize/allocation.h"

#include <algorithm>
#include <array>
#include <cctype>

#include <sched.h>
#include <unistd.h>

#include "support/core/host_name.h"
#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/core/units.h"

namespace assay::sanitize {
namespace {

struct Launcher {
  const char* rank;
  const char* ranks;
  const char* local_ranks;
  std::array<const char*, 2> job;
};

// mpirun comes first: inside an allocation its ranks inherit the Slurm variables of a daemon.
constexpr auto kLaunchers = std::to_array<Launcher>({
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE",
     {"SLURM_JOB_ID", "PMIX_NAMESPACE"}},
    {"MV2_COMM_WORLD_RANK",
     "MV2_COMM_WORLD_SIZE",
     "MV2_COMM_WORLD_LOCAL_SIZE",
     {"SLURM_JOB_ID", "MPIRUN_ID"}},
    {"PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE", {"PBS_JOBID", "PALS_APID"}},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", {"SLURM_JOB_ID", "PMI_JOBID"}},
    {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", {"SLURM_JOB_ID", "TORCHELASTIC_RUN_ID"}},
    // A batch script has SLURM_PROCID and SLURM_NTASKS too, but is one process.
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {"PMIX_RANK", "", "", {"", "PMIX_NAMESPACE"}},
});

template <class Number>
std::optional<Number> positive(std::string_view text) {
  const auto number = parse_number<Number>(text);
  return number > 0 ? number : std::nullopt;
}

// This node's entry in a list such as "4(x2),3".
std::optional<int> slurm_tasks_here() {
  int node = parse_number<int>(variable_or("SLURM_NODEID")).value_or(0);
  const std::string list = variable_or("SLURM_STEP_TASKS_PER_NODE");
  for (const std::string_view entry : split(list, ',')) {
    const int nodes = positive<int>(leading_digits(after(entry, "(x"))).value_or(1);
    if (node < nodes) return positive<int>(before(entry, "(x"));
    node -= nodes;
  }
  return std::nullopt;
}

std::string job_name(const Launcher& launcher) {
  std::string name;
  for (const char* variable : launcher.job) {
    const std::string part = variable_or(variable).substr(0, 80);
    if (!part.empty()) name += (name.empty() ? "" : "-") + part;
  }
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  return name;
}

}  // namespace

Placement find_placement() {
  constexpr int kMostRanks = 1 << 20;
  for (const Launcher& launcher : kLaunchers) {
    const auto rank = parse_number<int>(variable_or(launcher.rank));
    if (!rank || *rank < 0 || *rank >= kMostRanks) continue;
    const auto ranks = positive<int>(variable_or(launcher.ranks));
    const auto local_ranks = positive<int>(variable_or(launcher.local_ranks));
    if (std::string_view(launcher.rank) == "RANK" && !local_ranks) continue;  // not torchrun's
    return {rank, std::clamp(ranks.value_or(1), *rank + 1, kMostRanks),
            local_ranks.value_or(slurm_tasks_here().value_or(1)), job_name(launcher)};
  }
  return {};
}

std::optional<std::uint64_t> job_memory_limit(const ControlGroups& groups) {
  std::optional<std::uint64_t> limit = groups.memory_limit();
  const auto per_node = positive<std::uint32_t>(variable_or("SLURM_MEM_PER_NODE"));
  const auto per_cpu = positive<std::uint32_t>(variable_or("SLURM_MEM_PER_CPU"));
  const auto cpus = positive<std::uint32_t>(variable_or("SLURM_CPUS_ON_NODE"));
  if (per_node) lower_to(limit, std::optional(kMiB * *per_node));
  if (!per_node && per_cpu && cpus) lower_to(limit, std::optional(kMiB * *per_cpu * *cpus));
  return limit;
}

Cpus Cpus::of_this_process(const ControlGroups& groups) {
  const int online = std::max(1, static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)));
  cpu_set_t set;
  const bool known = sched_getaffinity(0, sizeof set, &set) == 0;
  return {online, known ? CPU_COUNT(&set) : online, groups.cpu_limit()};
}

int racecheck_workers(const Cpus& cpus, const Placement& placement) {
  std::optional<int> node = cpus.online;
  lower_to(node, cpus.quota);
  lower_to(node, positive<int>(variable_or("SLURM_CPUS_ON_NODE")));
  std::optional<int> share = std::min(cpus.usable, *node / placement.local_ranks);
  lower_to(share, positive<int>(variable_or("SLURM_CPUS_PER_TASK")));
  return std::max(1, *share);
}

}  // namespace assay::sanitize
