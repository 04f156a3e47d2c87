#pragma once

#include <vector>

#include "support/harness/workload.h"

namespace assay {

// One rank's figures from one timed stretch. Times are of one operation.
struct Timing {
  std::uint64_t launches = 0;  // 0 if the rank was idle
  std::uint64_t samples = 0;
  double mean_ns = 0;
  double best_ns = 0;
  double sample_cv = 0;
  Metrics extras;  // p50_time, p99_time, overlap_pct, sustained_time
  Amount amount;
  std::vector<Metrics> series;
};

// All that one rank knows about a finished case.
struct RankReport {
  std::vector<std::vector<Timing>> repetitions;  // each by round
  Telemetry telemetry;
  Metrics counters;  // the workload's own
  std::vector<std::string> warnings;
  std::optional<Mismatch> mismatch;
  Attributes details;
};

}  // namespace assay
