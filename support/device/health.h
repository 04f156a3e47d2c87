#pragma once

#include <string>
#include <vector>

#include "support/device/nvml.h"

// Health is read twice: each rank reads its GPU, one rank of each node reads the node, and rank 0
// puts the readings together.
namespace assay {

// One reading, in `before`. `nvml` may be null. ASSAY_SYSTEM_ROOT replaces "/" for sys, proc and
// dev.
std::vector<Health> read_health(Nvml* nvml, bool with_node);

// Both take the readings of all ranks, by rank, and need `result.ranks`. The first also gives each
// rank the figures of its links, from which `check` knows what rates to expect.
void add_health_before(Result& result, std::vector<std::vector<Health>> readings);
void add_health_after(Result& result, std::vector<std::vector<Health>> readings);

}  // namespace assay
