#pragma once

#include <string>

#include "support/comm/communicator.h"
#include "support/device/topology.h"
#include "support/harness/suite.h"

namespace assay {

// Where a rank's threads run.
struct Placement {
  std::string binding;  // for people
  std::string cpu_model;
  std::uint64_t cache_bytes = 0;  // this rank's share
  int node_cores = 1;             // that the node's ranks may use between them
  std::string warning;
};

// The CPUs to move to: those near the GPU, unless the rank is bound already. Empty to stay.
Cpus cpus_to_bind(const Cpus& allowed, const Cpus& bound, const Cpus& near_gpu);

// A rank's CPUs. It moves near the GPU with that bus id, if one is given.
class CpuBinding {
 public:
  explicit CpuBinding(const std::string& bus_id);

  void undo() const;

  // Collective over the node. Shares its cores out as OpenMP threads, unless OMP_NUM_THREADS is
  // set.
  Placement share_cores(const Communicator& node) const;

 private:
  Topology topology_;
  Cpus at_launch_;
  Cpus own_;
  std::string how_;
  bool far_ = false;  // from the GPU
};

// A rank's GPU, or why it has none, and the CPUs near it.
struct GpuChoice {
  int local_rank = 0;
  std::unique_ptr<Gpu> gpu;
  std::string absence;
  std::string fault;  // the absence, if there should be a GPU
  std::optional<CpuBinding> cpus;
};

// Creates no GPU context.
GpuChoice choose_gpu(const Suite& suite, const Options& options, int local_rank);

// UCX picks its NICs in MPI_Init, by the process's CPUs and current GPU. So this goes by the
// launcher's local rank, and opens the GPU if a selected case communicates from it. Empty if the
// launcher gives no local rank or anything fails: a later choose_gpu() lets all ranks hear why.
std::optional<GpuChoice> choose_gpu_before_mpi(const Suite& suite, const Options& options);

// How many ranks --gpus starts. Throws Unavailable or GpuFault if the node lacks the GPUs.
int ranks_for_gpus(const Suite& suite, const Options& options);

}  // namespace assay
