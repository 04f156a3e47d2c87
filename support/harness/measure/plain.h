#pragma once

#include "support/harness/case.h"
#include "support/harness/measure/timing.h"
#include "support/harness/sync/lockstep.h"

// Plain benchmarks: those of BENCHMARK(), BENCHMARK_F and RegisterBenchmark(), which time
// themselves and which nothing checks.
namespace assay {

// One name of such a benchmark.
struct PlainBenchmark {
  std::size_t family;  // in the order of registration
  std::string stem;    // of the name: the function and its arguments
  std::string ending;  // such as /real_time/threads:4
  TimingOptions pace;  // the flags', unless the benchmark sets its own
  std::int64_t threads = 1;
};

// Call it once, while Google Benchmark is set to list names and has no fixture of Assay's.
std::vector<Case> plain_cases(const TimingOptions& pace);

// Every rank calls it, and runs the same numbers of iterations. Throws CaseError.
RankReport measure_plain(const PlainBenchmark& plain, Lockstep& lockstep);

}  // namespace assay
