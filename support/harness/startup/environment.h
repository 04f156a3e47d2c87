#pragma once

#include <vector>

#include "support/core/host_name.h"
#include "support/harness/job.h"

namespace assay {

// How a rank introduces itself to rank 0.
struct RankMetadata {
  Attributes facts;
  Metrics figures;
  Attributes versions;
  std::optional<int> device;
};

// This process's own build, and the libraries that the harness loads.
Attributes build_versions();

// What one process knows before MPI has started: enough to name the host and the time.
Result describe_unstarted_run(const Options& options);

// A result with no cases yet, from every rank's introduction. Warns of versions that differ.
Result describe_run(const Options& options, const Job& job, const std::vector<RankMetadata>& ranks);

}  // namespace assay
