#pragma once

#include <string>

#include "support/judge/fabric.h"

namespace assay {

// Slurm's topology.conf, or what `scontrol show topology` prints. Throws UsageError with the file,
// the line and the cause.
FabricTopology read_topology(const std::string& file);

}  // namespace assay
