#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/core/results/result.h"

// The files that compare, check and report are given.
namespace assay {

// A folder stands for the JSON files in it, or without any for its logs, in order of name. A file
// named twice counts once. Throws UsageError for a folder without any.
std::vector<std::string> result_files(const std::vector<std::string>& arguments);

// Reads a few files ahead on other threads, and calls `use` on this one, in order. What is not JSON
// is imported as a log. A row that reports wrong elements arrives as a failure. Throws UsageError,
// which names the file.
void for_each_result(const std::vector<std::string>& files,
                     const std::function<void(const std::string&, const Result&)>& use);

}  // namespace assay
