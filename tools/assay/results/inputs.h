#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/core/results/result.h"
#include "support/judge/finding.h"

// Finds and reads the files that compare, check, history and report are given.
namespace assay {

// A folder stands for the JSON files in it, or without any for its logs, and so does each of its
// subfolders. A file named twice counts once. An order or a saved verdict is left out, with a line
// on standard error. What may hide a result, such as a pipe in a folder, adds a gap to `findings`.
// Throws UsageError for a path that does not exist, or a folder without any result.
std::vector<std::string> result_files(const std::vector<std::string>& arguments,
                                      Findings& findings);

// Reads a few files ahead on other threads, and calls `use` on this one, in order. What is not JSON
// is imported as a log. A row that reports wrong elements arrives as a failure.
//
// A file that cannot be read may be a broken node's, so it adds a gap to `findings`. If none can be
// read, it throws UsageError, which names the first.
void for_each_result(const std::vector<std::string>& files, Findings& findings,
                     const std::function<void(const std::string&, const Result&)>& use);

}  // namespace assay
