#pragma once

// The judge inside a run: what to measure again, and which groups to record as suspects.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "support/core/results/result.h"
#include "support/judge/ranges.h"

namespace assay {

struct RunFindings {
  // By case, the slow figures: each is the ranks of a group, or none for any other figure.
  std::map<std::string, std::set<std::vector<int>>> unconfirmed;  // that were read once
  std::map<std::string, std::set<std::vector<int>>> confirmed;
  std::vector<Suspect> suspects;
};

// By the run's own siblings and these ranges. Every row must have its description.
RunFindings judge_run(const Result& result, const std::vector<Range>& ranges);

// Keeps each figure of `again` in the row's retests.
void add_retests(Row& row, const Row& again);

}  // namespace assay
