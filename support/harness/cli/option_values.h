#pragma once

#include <string_view>

#include "support/harness/cli/options.h"

// The flags' values that are more than a number. Each parser throws UsageError.
namespace assay {

Choice<DataType> parse_types(std::string_view text);
Choice<ReduceOp> parse_ops(std::string_view text);
Choice<int> parse_roots(std::string_view text);
std::vector<std::string> parse_required(std::string_view text);
int parse_gpus(std::string_view text);
std::vector<int> parse_percentiles(std::string_view text);
Drill parse_drill(std::string_view text);
void parse_min_time(std::string_view text, TimingOptions& pace);    // 0.5, 0.5s, 100ms, 20x
void parse_size_list(std::string_view text, Selection& selection);  // sizes and percentages
std::vector<double> parse_periods(std::string_view text);
double parse_positive_seconds(std::string_view text);
bool parse_truth(std::string_view text);
void parse_context(std::string_view text, Attributes& context);  // key=value,...

}  // namespace assay
