#pragma once

#include <vector>

#include "tools/assay/check/finding.h"
#include "tools/assay/check/rank_table.h"
#include "tools/assay/results/inputs.h"

// The findings that need no other file.
namespace assay {

// Wrong data, errors and uncorrected ECC errors. A hang is not here: the rank that reports one is
// seldom the one that caused it.
std::vector<Finding> faults(const Result& result, const RankTable& rank_table);

// What the slow groups of a --groups run have in common.
std::vector<Finding> slow_groups(const Result& result, const RankTable& rank_table);

// The first repetition, with each group's figures from the one in which that group was fastest.
Row fastest_groups(const CaseRows& rows);

bool has_comparable_groups(const Row& row);

}  // namespace assay
