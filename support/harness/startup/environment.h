#pragma once

#include <vector>

#include "support/harness/job.h"
#include "support/harness/sync/serialize.h"

namespace assay {

// This process's own build, and the libraries that the harness loads.
Attributes build_versions();

// A result with no cases yet, from every rank's introduction. Warns of versions that differ.
Result describe_run(const Options& options, const Job& job, const std::vector<RankMetadata>& ranks);

}  // namespace assay
