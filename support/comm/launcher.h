#pragma once

#include <optional>

#include "support/core/results/result.h"

// What mpirun or srun says through the environment, which is known before MPI starts.
namespace assay {

int launcher_rank();                       // 0 without a launcher
int launcher_tasks();                      // 1 without a launcher
std::optional<int> launcher_local_rank();  // on its node; empty if the launcher does not say

// Throws UsageError if the launcher started several tasks that MPI does not see as one job.
// Without `mpi_ranks`, if it gave them no means to find each other.
void require_one_job(std::optional<int> mpi_ranks);

// mpirun gives every rank a terminal, even when its own output goes to a file.
bool output_reaches_a_terminal();

Attributes launcher_facts();  // Slurm's job and step

// True in a Slurm step that has no PMIx server, as with --mpi=none or --mpi=pmi2.
bool launched_without_pmix();

}  // namespace assay
