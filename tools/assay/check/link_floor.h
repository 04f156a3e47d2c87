#pragma once

#include "support/core/results/case_name.h"
#include "tools/assay/check/rules.h"

namespace assay {

// The least headline rate, in GB/s, that the links under a large transfer between GPUs allow,
// unless something is broken. 0 where the result does not say what those links are.
double link_floor(const Row& row, const CaseName& name, const RunView& run);

// True of the A100, H100, H200, B200 and GB200 on their own boards, where every NVLink is wired and
// reaches every GPU. Others, such as the H800 or a card with a bridge, leave some out.
bool is_fully_wired(const RankInfo& rank);

}  // namespace assay
