#pragma once

#include "support/core/errors.h"

// Starts this program again as several ranks of this node, for --gpus.
namespace assay {

// Runs this process's own command line under the mpiexec of the MPI library that it has loaded.
// Returns Assay's exit code rather than mpiexec's. Throws Unavailable if there is no mpiexec.
ExitCode run_local_ranks(int ranks);

bool is_local_rank();  // true in the processes that run_local_ranks() started

// mpiexec exits with 1 when it fails itself, so the ranks pass a bad verdict on by another way.
void tell_parent(ExitCode code);

}  // namespace assay
