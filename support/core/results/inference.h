#pragma once

// What a result does not say about its cases, or said wrongly. This is the only code outside bench/
// that knows a family's name.

#include <cstddef>
#include <string_view>

#include "support/core/results/case_name.h"
#include "support/core/results/result.h"

namespace assay {

// For cases that do not describe themselves: those of release 1.0, of imported logs and of stock
// Google Benchmark programs, and the failed and skipped ones of release 1.1.
Description infer_description(std::string_view case_name, const Metrics& counters,
                              std::size_t hosts);

bool is_assays_family(std::string_view family);  // and not a user's own
bool takes_free_memory(const CaseName& name);    // so it fits any GPU that has some

bool is_on_integers(std::string_view case_name);  // so its TFLOPS are shown as TOPS

std::optional<int> gpu_index(const RankInfo& rank);  // as nvidia-smi has it, if the result says
std::size_t host_count(const Result& result);

// Gives each row, failure and skipped case that lacks a description the inferred one, and corrects
// what releases before 1.2 recorded.
void describe_cases(Result& result);

}  // namespace assay
