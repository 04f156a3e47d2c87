#pragma once

#include <random>
#include <string>
#include <utility>
#include <vector>

#include "support/core/results/result.h"

// Made-up results for the tests of compare, check and report.
namespace assay::test {

inline constexpr const char* kTriad = "stream/triad/cuda/f32/bytes:200000000/manual_time";
inline constexpr const char* kUnlistedGpu = "Acme G1";  // not in the table of expected ranges
inline constexpr const char* kHostileName = "=1+1<script>alert(1)</script>|*\"&\x1b[2J\n]]>";

// A complete launch with a row for each name and time.
Result launch(const std::vector<std::pair<std::string, double>>& times);

// A complete run on one host, with a triad row in which each GPU reaches its rate in GB/s.
Result node(const std::string& host, const std::vector<double>& rates,
            const std::string& model = kUnlistedGpu);

// A row in which each rank does `work` (rate times ns) at its own rate.
Row row_at_rates(const std::string& name, const std::string& counter, double work,
                 const std::vector<double>& rates);

// The same result, in which a retest gave each figure a second time.
Result confirmed(Result result);

// All pairs of `ranks`; those with `slow_rank` take twice as long.
Row pairs_row(int ranks, int slow_rank);

// Eight GPUs with telemetry and 200 cases of every family, within 1% of each other. The hot
// one, if any, is throttled in GEMM and slow in its pairs.
Result full_node(const std::string& host, std::mt19937& random, int hot_gpu = -1);

}  // namespace assay::test
