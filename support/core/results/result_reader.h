#pragma once

#include <filesystem>
#include <string_view>

#include "support/core/results/result.h"

// The inverse of result_json.h, which also reads the JSON of any Google Benchmark program. There,
// times become ns, an error becomes a failure, and a skipped case is unavailable. A file that is
// cut off keeps its whole rows and is incomplete.
namespace assay {

// Throws UsageError, which names the file and the cause.
Result read_result(const std::filesystem::path& path);

// Throws UsageError with the cause alone.
Result parse_result(std::string_view text);

}  // namespace assay
