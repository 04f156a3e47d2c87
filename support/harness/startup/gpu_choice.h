#pragma once

#include "support/harness/startup/placement.h"
#include "support/harness/suite.h"

namespace assay {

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
