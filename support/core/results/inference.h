#pragma once

#include "support/core/results/result.h"

namespace assay {

// For rows that do not describe themselves: those of release 1.0, of imported logs and of stock
// Google Benchmark programs. This is the only code outside bench/ that knows a family's name.
Description infer_description(std::string_view case_name, const Metrics& counters,
                              std::size_t hosts);

std::size_t host_count(const Result& result);

// Gives each row that lacks a description the inferred one.
void describe_rows(Result& result);

}  // namespace assay
