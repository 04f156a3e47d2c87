#pragma once

#include "support/harness/report/previous_result.h"
#include "support/harness/startup/placement.h"
#include "support/harness/sync/lockstep.h"

namespace assay {

// From the plan to the verdict, which is the same on every rank. Throws CaseError if the run cannot
// start.
ExitCode run_job(const Suite& suite, const Options& options, Lockstep& lockstep,
                 const Communicator& node, std::optional<GpuChoice> early,
                 PreviousResult& previous);

// --preset=health for every GPU that NVML can reach, with neither CUDA nor MPI. Empty for any other
// run, or if it reaches none.
std::optional<ExitCode> run_health_alone(const Suite& suite, const Options& options,
                                         PreviousResult& previous);

}  // namespace assay
