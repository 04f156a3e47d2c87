#pragma once

#include <optional>

#include "support/core/errors.h"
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

// For --gpus: runs this process's own command line under the mpiexec of its MPI library.
// Returns Assay's exit code rather than mpiexec's. Throws Unavailable if there is no mpiexec.
ExitCode run_local_ranks(int ranks);

bool is_local_rank();  // true in the processes that run_local_ranks() started

// mpiexec exits with 1 when it fails itself, so the ranks pass a bad verdict on by another way.
void tell_parent(ExitCode code);

}  // namespace assay
