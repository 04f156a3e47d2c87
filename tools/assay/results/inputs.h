#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/core/results/result.h"
#include "support/judge/finding.h"

// Reads the files that compare, check, history and report are given.
namespace assay {

// Reads a few files ahead on other threads, and calls `use` on this one, in order. What is not JSON
// is imported as a log. A row that reports wrong elements arrives as a failure.
//
// A file that cannot be read may be a broken node's, so it adds a gap to `findings`. If none can be
// read, it throws UsageError, which names the first.
void for_each_result(const std::vector<std::string>& files, Findings& findings,
                     const std::function<void(const std::string&, const Result&)>& use);

}  // namespace assay
