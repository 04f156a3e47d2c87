#pragma once

#include "support/device/nvml.h"
#include "support/harness/startup/placement.h"
#include "support/harness/sync/lockstep.h"

namespace assay {

// What the start of a run finds out. It creates no GPU context.
struct Discovery {
  Job job;
  RankResources resources;
  std::shared_ptr<Nvml> nvml;  // may be null
  Attributes wiring;           // of this rank's GPU and ports
  Result result;               // on rank 0: ranks, environment, warnings and absent back ends
};

// Collective. Keeps the `early` choice, unless MPI gives this rank another place on its node.
Discovery discover_job(const Options& options, Lockstep& lockstep, const Communicator& node,
                       const Suite& suite, std::optional<GpuChoice> early);

// For a run that cannot start its ranks: this node's name and health, which may show why.
Result describe_node(const Suite& suite, const Options& options);

}  // namespace assay
