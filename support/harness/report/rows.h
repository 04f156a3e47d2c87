#pragma once

#include <vector>

#include "support/harness/catalogue.h"
#include "support/harness/measure/timing.h"

namespace assay {

// Reduces the ranks' own figures, indexed by rank, to one row for each repetition.
std::vector<Row> reduce_to_rows(const Case& its_case, const std::vector<RankReport>& reports,
                                bool mean_over_ranks);

// Of the ranks that have any.
std::vector<Telemetry> telemetry_of(const std::vector<RankReport>& reports);

// Google Benchmark's mean, median, stddev and cv of those rows; none for a single one.
std::vector<Row> aggregates_of(const std::vector<Row>& repetitions);

}  // namespace assay
