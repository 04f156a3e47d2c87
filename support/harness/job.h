#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/device/gpu.h"
#include "support/harness/cli/options.h"

namespace assay {

// One rank's share of a memory, for --sizes=90%.
struct MemorySize {
  std::uint64_t total = 0;
  std::uint64_t usable = 0;  // with room left for the driver and the libraries
};

// What the ranks learnt about each other at the start. It is the same on all of them, so a
// catalogue built from it is too:
//
//   if (catalogue.job().ranks < 4) traits.unavailable = "it needs 4 ranks";
struct Job {
  int ranks = 1;
  std::vector<std::string> hosts;     // by rank
  std::vector<std::string> machines;  // by rank; hosts in containers may be one machine
  std::vector<int> machine_cores;     // by rank

  std::string vendor = "cuda";  // `where` in the names of GPU cases
  std::string memory;           // `where` in the names of MPI cases, if --memory settles it
  std::uint64_t host_cache_bytes = 0;
  bool has_device_buffers = false;  // some rank gives MPI pointers to GPU memory
  bool has_peer_gpu = false;
  bool only_gemm_tests_tensor_cores = false;  // on some rank's GPU
  std::size_t ports_per_rank = 0;             // for RDMA; the most of any rank
  bool ports_beside_gpus = false;             // each rank's share a PCIe switch with its GPU
  bool has_ports_for_jobs = false;            // and not only for management or storage

  // Why a back end cannot run on every rank; empty if it can.
  std::string no_gpu;
  std::string no_nccl;
  std::string no_gpu_mpi;
  std::string no_rdma;
  std::string no_memory;  // for the buffers that --memory asks for
  std::string gpu_fault;  // a GPU that should work and does not

  // The smallest of any rank.
  MemorySize gpu_memory{};
  MemorySize host_memory{};
};

// What this rank works with.
struct RankResources {
  std::unique_ptr<Device> host;
  std::unique_ptr<Gpu> gpu;  // may be null
  Metrics gpu_limits;        // from NVML
  int ranks_on_gpu = 1;
  int ranks_in_memory = 1;           // fewer than on the GPU where each has a MIG slice
  std::vector<std::string> ports{};  // for RDMA, such as mlx5_0:1
};

}  // namespace assay
