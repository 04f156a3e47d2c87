#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/core/results/result.h"

namespace assay {

// True for what a failed start leaves, whether Assay or a script wrote it.
bool never_started(const Result& result);

// The finished cases of an earlier run's file; none if there is no file yet. Notes in `present`
// what must not be forgotten about that run. Throws UsageError if it had another configuration.
Result finished_earlier(const std::filesystem::path& file,
                        const std::vector<std::string>& case_names, Result& present);

}  // namespace assay
