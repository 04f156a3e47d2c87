#pragma once

#include "support/core/results/case_name.h"
#include "tools/assay/check/rules.h"

namespace assay {

// The least headline rate, in GB/s, that the links under a large transfer between GPUs allow,
// unless something is broken. 0 where the result does not say what those links are.
double link_floor(const Row& row, const CaseName& name, const RunView& run);

}  // namespace assay
