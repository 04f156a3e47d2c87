#include "support/harness/startup/preflight.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/harness/startup/environment.h"

namespace assay {
namespace {

std::string shown(const Attributes& facts, const std::string& key) {
  const auto fact = facts.find(key);
  return fact == facts.end() ? "unset" : fmt::format("'{}'", fact->second);
}

void require_usable_flags(const Options& options, int ranks) {
  const auto require_rank = [&](std::string_view flag, int rank) {
    if (rank < ranks) return;
    throw UsageError(fmt::format("{}: rank {} is out of range in a job of {}", flag, rank,
                                 counted(static_cast<std::size_t>(ranks), "rank")));
  };
  require_rank("--inject", options.drill.rank);
  for (const int root : options.selection.roots.listed) require_rank("--root", root);
  if (options.pace.interleave && ranks > 1) {
    throw UsageError(
        "random interleaving is seeded in each process, so it works with one rank only");
  }
}

std::string why_absent(const std::string& back_end, const Job& job) {
  if (back_end == "nccl") return job.no_nccl;
  if (back_end == "gpu_mpi")
    return job.memory == "mixed" && job.has_device_buffers ? job.no_memory : job.no_gpu_mpi;
  if (!job.no_gpu.empty()) return job.no_gpu;
  return back_end == job.vendor ? "" : fmt::format("the GPUs are {} devices", job.vendor);
}

void keep_nccl_on_the_network() {
  for (const char* name : {"NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE"}) setenv(name, "1", 1);
  for (const char* name : {"NCCL_NVLS_ENABLE", "NCCL_MNNVL_ENABLE"}) setenv(name, "0", 1);
}

bool nccl_may_share_a_gpu() {
  const char* allowed = std::getenv("NCCL_MULTI_RANK_GPU_ENABLE");
  return allowed != nullptr && *allowed != '0';
}

// NCCL refuses two ranks on one GPU unless it is told to allow them (from 2.30 on), or takes them
// for different hosts. Only the latter keeps them from reaching each other directly.
void let_nccl_share(int rank, bool one_node, bool network_only) {
  if (network_only || !nccl_may_share_a_gpu())
    setenv("NCCL_HOSTID", fmt::format("assay-rank-{}", rank).c_str(), network_only ? 1 : 0);
  if (!one_node) return;
  setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  setenv("NCCL_IB_DISABLE", "1", 0);
}

}  // namespace

std::vector<std::string> differences(const Attributes& here, const Attributes& there,
                                     std::string_view where_there) {
  Attributes keys = here;
  keys.insert(there.begin(), there.end());
  std::vector<std::string> found;
  for (const auto& [key, unused] : keys) {
    if (shown(here, key) == shown(there, key)) continue;
    found.push_back(fmt::format("{} is {} here, but {} {}", key, shown(here, key),
                                shown(there, key), where_there));
  }
  return found;
}

void require_same_flags(const Options& options, Lockstep& lockstep) {
  Attributes own = options.configuration;
  if (!options.drill.text.empty()) own["inject"] = options.drill.text;
  const Attributes first = lockstep.from_rank_zero(own);
  const bool is_written = !lockstep.from_rank_zero(options.destination.file).empty();
  lockstep.attempt("start-up", [&] {
    if (const auto found = differences(own, first, "on rank 0"); !found.empty()) {
      throw UsageError(fmt::format(
          "the ranks' plans differ: {}. Give all the same flags and BENCHMARK_* variables",
          join(found, "; ")));
    }
    if (!is_written && !options.destination.file.empty()) {
      throw UsageError("only rank 0 writes the result, and it has no --benchmark_out");
    }
    require_usable_flags(options, lockstep.size());
  });
}

void require_same_cases(const std::vector<Case>& cases, Lockstep& lockstep) {
  const std::vector<std::string> own = transformed(cases, [](const Case& entry) {
    return entry.name + (entry.traits.unavailable.empty() ? "" : " (unavailable)");
  });
  const std::string listed = lockstep.from_rank_zero(join(own, "\n"));
  lockstep.attempt("start-up", [&] {
    if (listed == join(own, "\n")) return;
    const auto first = split(listed, '\n');
    const auto [here, there] = std::mismatch(own.begin(), own.end(), first.begin(), first.end());
    throw UsageError(
        fmt::format("the ranks' plans differ: case {} is {} here, but {} on rank 0. Run one "
                    "release of Assay everywhere",
                    here - own.begin() + 1, here == own.end() ? "absent" : *here,
                    there == first.end() ? "absent" : *there));
  });
}

void warn_of_idle_flags(const Selection& selection, const std::vector<Case>& cases,
                        Result& result) {
  const bool for_nccl = selection.graph || selection.registered || selection.cta_policy ||
                        selection.aggregated > 1 || selection.blocking != Blocking::none;
  if (for_nccl &&
      std::ranges::none_of(cases, [](const Case& entry) { return entry.traits.uses_nccl; }))
    result.warnings.emplace_back(
        "the flags for NCCL calls have no effect, since no case uses NCCL");
}

void require_back_ends(const Options& options, const Job& job, const std::vector<Case>& cases,
                       Lockstep& lockstep) {
  lockstep.attempt("start-up", [&] {
    const auto drilled = [&](const Case& entry) {
      return !entry.plain && options.drill.cases.matches(entry.name);
    };
    if (!cases.empty() && !options.drill.text.empty() && std::ranges::none_of(cases, drilled)) {
      throw UsageError(fmt::format("--inject={} matches none of the selected cases{}",
                                   options.drill.text,
                                   cases.back().plain ? ", and spares plain benchmarks" : ""));
    }
    const auto wants_gpu = [](const Case& entry) { return entry.traits.uses_gpu; };
    const bool tests_node = options.selection.filter.empty() && (cases.empty() || !cases[0].plain);
    if (!job.gpu_fault.empty() && (tests_node || std::ranges::any_of(cases, wants_gpu)))
      throw GpuFault(job.gpu_fault);
    for (const std::string& back_end : options.required) {
      if (const std::string reason = why_absent(back_end, job); !reason.empty())
        throw Unavailable(fmt::format("{} is required, but unavailable: {}", back_end, reason));
    }
  });
}

void claim_gpu(const Options& options, const std::vector<Case>& cases, Discovery& discovery,
               Lockstep& lockstep, const Communicator& node) {
  Gpu* gpu = discovery.resources.gpu.get();
  const bool needed =
      gpu != nullptr && std::any_of(cases.begin(), cases.end(), [](const Case& entry) {
        return entry.traits.uses_gpu && entry.traits.unavailable.empty();
      });
  // MIG slices differ by UUID, but NCCL needs the same help with them as with one shared GPU.
  const GpuInfo info = needed ? gpu->info() : GpuInfo{};
  const std::string& uuid = options.share_gpu ? info.bus_id : info.uuid;
  const char* host_id = std::getenv("NCCL_HOSTID");
  const auto uuids = lockstep.from_each(uuid, node);
  const auto host_ids = lockstep.from_each(host_id == nullptr ? "" : host_id, node);
  const auto ranks = lockstep.from_each(std::to_string(lockstep.rank()), node);
  std::vector<int> sharers;
  std::set<std::string> their_host_ids;
  for (std::size_t i = 0; needed && i < uuids.size(); ++i) {
    if (uuids[i] != uuid) continue;
    sharers.push_back(std::stoi(ranks[i]));
    their_host_ids.insert(host_ids[i]);
  }
  const bool anyone_shares = lockstep.on_any_rank(sharers.size() > 1);
  lockstep.attempt("start-up", [&] {
    // Telling NCCL to share, or giving each rank an NCCL_HOSTID, is no accident either.
    if (options.share_gpu || nccl_may_share_a_gpu() || their_host_ids.size() == sharers.size())
      return;
    const Metrics& limits = discovery.resources.gpu_limits;
    const std::string sharing = fmt::format(
        "ranks {} share GPU {} ({}): start one rank for each GPU, or pass --share_gpu to test "
        "correctness only",
        number_ranges(sharers), limits.contains("index") ? limits.at("index") : info.ordinal,
        info.bus_id);
    if (options.device) throw UsageError(sharing);
    // The same command is right on a node that has lost no GPU.
    throw GpuFault(fmt::format("{} has {} for {} ranks, so {}", host_name(),
                               counted(std::set(uuids.begin(), uuids.end()).size(), "GPU"),
                               uuids.size(), sharing));
  });
  const bool network_only = options.selection.network_only;
  if (network_only) keep_nccl_on_the_network();
  if (const auto policy = options.selection.cta_policy)
    setenv("NCCL_CTA_POLICY", std::to_string(*policy).c_str(), 1);
  if (anyone_shares) {
    let_nccl_share(lockstep.rank(), node.size() == lockstep.size(), network_only);
    discovery.result.warnings.emplace_back(
        "ranks share a GPU, so their times measure neither it nor a fabric");
  }
  const bool gpus_communicate = std::ranges::any_of(
      cases, [](const Case& entry) { return entry.traits.among_ranks && entry.traits.uses_gpu; });
  if (lockstep.on_any_rank(needed && gpus_communicate && !anyone_shares &&
                           gpu->info().visible == 1 && node.size() > 1)) {
    discovery.result.warnings.emplace_back(
        "each rank sees one GPU. If a device cgroup hides the others, NCCL cannot reach its peers: "
        "use --gpus-per-node with --gpu-bind=none");
  }
  discovery.resources.ranks_on_gpu = std::max(1, static_cast<int>(sharers.size()));
  const auto in_memory = std::ranges::count(lockstep.from_each(info.uuid, node), info.uuid);
  discovery.resources.ranks_in_memory = needed ? static_cast<int>(in_memory) : 1;
  lockstep.attempt("start-up", [&] {
    if (needed) gpu->activate();
  });
}

}  // namespace assay
