#pragma once

#include "tools/assay/check/rank_table.h"
#include "tools/assay/results/inputs.h"

// Rows that time each pair or group of ranks apart.
namespace assay {

// The first repetition, with each group's figures from the one in which that group was fastest.
Row fastest_groups(const CaseRows& rows);

// True if the row has groups, and none of them spans hosts.
bool groups_stay_on_hosts(const Row& row, const RankTable& rank_table);

}  // namespace assay
