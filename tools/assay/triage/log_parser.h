#pragma once

#include <vector>

#include "tools/assay/logs/line_reader.h"
#include "tools/assay/triage/tally.h"

namespace assay::triage {

// What one log says, apart from its findings.
struct LogAttributes {
  bool recognised = false;
  std::uint64_t summaries = 0;
  bool unfinished = false;
  std::vector<int> ranks;  // that the tool's lines come from
  int job_ranks = 0;       // as `assay sanitize` records it
  std::vector<int> unfinished_ranks;
  CauseTally causes;
  CauseTally explanations;  // causes only if some run is unfinished
  CauseTally warnings;
  Run run;
};

// Reads one log, in which the lines of several ranks may alternate.
LogAttributes parse_log(LineReader& log, Run run, FindingTally& findings);

}  // namespace assay::triage
