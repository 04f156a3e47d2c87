#include "support/harness/startup/discovery.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <set>

#include <fmt/core.h>

#include "support/comm/mpi_library.h"
#include "support/comm/nccl.h"
#include "support/comm/rdma.h"
#include "support/core/lists.h"
#include "support/device/health.h"
#include "support/device/host.h"
#include "support/device/peaks.h"
#include "support/device/rdma_ports.h"
#include "support/harness/startup/environment.h"

namespace assay {
namespace {

std::string machine_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id.empty() ? host_name() : id;
}

std::string why_no_gpu_mpi(const Options& options, const GpuChoice& choice) {
  if (!choice.gpu) return choice.absence;
  if (options.gpu_aware_mpi) return *options.gpu_aware_mpi ? "" : "--gpu_aware_mpi=false was given";
  if (mpi_is_gpu_aware(choice.gpu->where())) return {};
  return "this MPI library does not take GPU buffers: use a GPU-aware one, or --memory=staged. If "
         "it does, add --gpu_aware_mpi=true";
}

// NCCL tells GPUs apart by bus id, and the MIG slices of one GPU share theirs.
std::string why_nccl_refuses(const Job& job, const GpuInfo& own, Lockstep& lockstep) {
  const std::vector<std::string> bus_ids = lockstep.from_each(own.bus_id);
  const std::vector<std::string> uuids = lockstep.from_each(own.uuid);
  std::map<std::pair<std::string, std::string>, std::size_t> first_on_bus;
  for (std::size_t rank = 0; rank < uuids.size(); ++rank) {
    const auto first =
        first_on_bus.try_emplace({job.hosts[rank], bus_ids[rank]}, rank).first->second;
    if (uuids[first] == uuids[rank]) continue;
    return fmt::format(
        "ranks {} and {} have MIG slices of one GPU ({}), which NCCL refuses: add --share_gpu to "
        "test correctness only",
        first, rank, bus_ids[rank]);
  }
  return {};
}

std::string why_no_memory(const Options& options, const GpuChoice& choice) {
  const std::string& memory = options.memory;
  if (memory.empty() || memory == "host") return {};
  if (memory == "staged") return choice.absence;
  if (memory != built_gpu_vendor()) return fmt::format("this build has no {} support", memory);
  return why_no_gpu_mpi(options, choice);
}

// Ranks without --memory keep theirs on the host, once any rank has the flag.
std::string memory_of(const std::vector<std::string>& by_rank) {
  std::set kinds(by_rank.begin(), by_rank.end());
  if (kinds.size() > 1 && kinds.erase("") > 0) kinds.insert("host");
  return kinds.size() == 1 ? *kinds.begin() : "mixed";
}

Job agree_on_job(const Options& options, Lockstep& lockstep, const GpuChoice& choice,
                 const Placement& placement) {
  const Gpu* gpu = choice.gpu.get();
  const GpuInfo info = gpu == nullptr ? GpuInfo{} : gpu->info();
  const std::vector<std::string> memories = lockstep.from_each(options.memory);
  Job job{.ranks = lockstep.size(),
          .hosts = lockstep.from_each(host_name()),
          .machines = lockstep.from_each(machine_id()),
          .memory = memory_of(memories),
          .has_device_buffers = contains(memories, "cuda") || contains(memories, "rocm")};
  for (const std::string& cores : lockstep.from_each(std::to_string(placement.node_cores)))
    job.machine_cores.push_back(std::stoi(cores));
  std::set<std::string> vendors;
  for (const std::string& vendor :
       lockstep.from_each(std::string(gpu == nullptr ? "" : gpu->where()))) {
    if (!vendor.empty()) vendors.insert(vendor);
  }
  const std::string built = lockstep.from_rank_zero(std::string(built_gpu_vendor()));
  if (!vendors.empty() || !built.empty()) job.vendor = vendors.empty() ? built : *vendors.begin();
  job.no_gpu = lockstep.first_reason(choice.absence);
  job.gpu_fault = lockstep.first_reason(choice.fault);
  // A node that has lost its GPUs must not turn a cluster's run into a host-only pass.
  if (job.gpu_fault.empty() && !vendors.empty() && !job.no_gpu.empty() && job.memory != "mixed") {
    job.gpu_fault = job.no_gpu + ", though other ranks have a GPU";
  }
  if (job.no_gpu.empty() && vendors.size() > 1)
    job.no_gpu = "the ranks have GPUs of different vendors";
  const std::string no_library =
      lockstep.first_reason(nccl_version().empty() ? "this build has no NCCL or RCCL" : "");
  job.no_nccl = job.no_gpu.empty() ? no_library : job.no_gpu;
  if (job.no_nccl.empty() && !lockstep.on_any_rank(options.share_gpu))
    job.no_nccl = why_nccl_refuses(job, info, lockstep);
  const std::string unaware = lockstep.first_reason(why_no_gpu_mpi(options, choice));
  job.no_gpu_mpi = job.no_gpu.empty() ? unaware : job.no_gpu;
  job.no_memory = lockstep.first_reason(why_no_memory(options, choice));
  job.has_peer_gpu = !lockstep.on_any_rank(gpu == nullptr || gpu->info().visible < 2);
  job.only_gemm_tests_tensor_cores = lockstep.on_any_rank(only_gemm_tests_tensor_cores(info));
  job.host_cache_bytes = static_cast<std::uint64_t>(
      lockstep.maximum({static_cast<double>(placement.cache_bytes)}).front());
  return job;
}

// Found without a GPU context, so each rank that shares the GPU is allowed 1 GiB for its own.
void agree_on_memory(Discovery& discovery, Lockstep& lockstep, const Communicator& node) {
  const Gpu* gpu = discovery.resources.gpu.get();
  const std::string uuid = gpu == nullptr ? "" : gpu->info().uuid;
  const auto uuids = lockstep.from_each(uuid, node);
  const auto host = static_cast<double>(discovery.resources.host->free_bytes());
  double share = gpu == nullptr ? 0
                                : static_cast<double>(gpu->info().memory_bytes) /
                                      static_cast<double>(std::ranges::count(uuids, uuid));
  if (gpu != nullptr && gpu->info().shares_host_memory) share = std::min(share, host);
  const std::vector<double> negated = lockstep.maximum({-share, -host});
  const auto on_gpu = static_cast<std::uint64_t>(-negated[0]);
  const auto on_host = static_cast<std::uint64_t>(-negated[1]);
  discovery.job.gpu_memory = {on_gpu, on_gpu - std::min(on_gpu, kGiB)};
  discovery.job.host_memory = {on_host, on_host - on_host / 20};
}

void agree_on_ports(const Options& options, Discovery& discovery, Lockstep& lockstep,
                    const Communicator& node) {
  RankResources& own = discovery.resources;
  PortChoice choice;
  lockstep.attempt("start-up", [&] {
    choice = choose_ports(PciTree(sysfs::root()), own.gpu ? own.gpu->info().bus_id : "",
                          options.nic, node.rank(), node.size());
    for (const std::string& port : choice.names) {
      if (choice.absence.empty()) choice.absence = why_no_rdma(port);
    }
  });
  own.ports = choice.names;
  discovery.wiring.merge(choice.facts);
  own.gpu_limits.insert(choice.figures.begin(), choice.figures.end());
  Job& job = discovery.job;
  job.no_rdma = lockstep.first_reason(choice.absence);
  job.ports_per_rank =
      static_cast<std::size_t>(lockstep.maximum({static_cast<double>(own.ports.size())}).front());
  job.has_ports_for_jobs = lockstep.on_any_rank(choice.is_for_jobs);
  job.ports_beside_gpus =
      !lockstep.on_any_rank(own.ports.empty() || choice.figures["nic_distance"] > 0);
}

RankMetadata describe_rank(const Options& options, const Discovery& discovery,
                           const Placement& placement, const Attributes& versions) {
  RankMetadata own{
      {{"binding", placement.binding}}, discovery.resources.gpu_limits, build_versions()};
  own.versions.insert(versions.begin(), versions.end());
  if (!placement.cpu_model.empty()) own.facts["cpu"] = placement.cpu_model;
  if (!discovery.job.memory.empty())
    own.facts["memory"] = options.memory.empty() ? "host" : options.memory;
  own.facts.insert(discovery.wiring.begin(), discovery.wiring.end());
  if (!discovery.resources.gpu) return own;
  const GpuInfo& gpu = discovery.resources.gpu->info();
  own.facts.insert({{"device_name", gpu.name},
                    {"uuid", gpu.uuid},
                    {"bus_id", gpu.bus_id},
                    {"ecc", gpu.ecc ? "on" : "off"}});
  own.device = gpu.ordinal;
  if (gpu.pin_gbps > 0) own.figures["pin_GBps"] = gpu.pin_gbps;
  own.versions.insert(gpu.versions.begin(), gpu.versions.end());
  if (!discovery.nvml) return own;
  own.facts.merge(discovery.nvml->identity());
  if (const std::string driver = discovery.nvml->driver_version(); !driver.empty())
    own.versions["driver"] = driver;
  return own;
}

}  // namespace

Discovery discover_job(const Options& options, Lockstep& lockstep, const Communicator& node,
                       const Suite& suite, std::optional<GpuChoice> early) {
  Discovery discovery;
  GpuChoice choice;
  lockstep.attempt("start-up", [&] {
    if (early && early->local_rank != node.rank()) {
      early->cpus->undo();
      early.reset();
    }
    choice = early ? std::move(*early) : choose_gpu(suite, options, node.rank());
    if (choice.gpu) discovery.nvml = Nvml::open(choice.gpu->info().bus_id);
    if (discovery.nvml) discovery.resources.gpu_limits = discovery.nvml->limits();
    if (!choice.gpu) return;
    const GpuInfo& gpu = choice.gpu->info();
    add_wiring(sysfs::root(), gpu.bus_id, discovery.nvml.get(), gpu.over_pcie, discovery.wiring,
               discovery.resources.gpu_limits);
  });
  Placement placement;
  lockstep.attempt(
      "start-up",
      [&] {
        const auto waiting = lockstep.watchdog().waiting();
        placement = choice.cpus->share_cores(node);
        discovery.resources.host = std::make_unique<Host>(node.size(), placement.cache_bytes);
      },
      true);
  discovery.job = agree_on_job(options, lockstep, choice, placement);
  discovery.resources.gpu = std::move(choice.gpu);
  agree_on_memory(discovery, lockstep, node);
  agree_on_ports(options, discovery, lockstep, node);

  const std::string crowding = lockstep.first_reason(placement.warning);
  const std::vector<RankMetadata> metadata =
      lockstep.to_rank_zero(describe_rank(options, discovery, placement, suite.versions));
  if (lockstep.rank() == 0) {
    discovery.result = describe_run(options, discovery.job, metadata);
    if (!crowding.empty()) discovery.result.warnings.push_back(crowding);
  }
  return discovery;
}

Result describe_node(const Suite& suite, const Options& options) {
  const GpuChoice choice = choose_gpu(suite, options, 0);
  const auto nvml = choice.gpu ? Nvml::open(choice.gpu->info().bus_id) : nullptr;
  std::vector<Health> health = read_health(nvml.get(), true);
  std::erase_if(health, [](const Health& entry) { return entry.kind == "gpu"; });  // no rank has it
  Result result = describe_unstarted_run(options);
  add_health_before(result, {std::move(health)});
  return result;
}

}  // namespace assay
