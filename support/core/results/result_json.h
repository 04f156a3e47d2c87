#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "support/core/results/result.h"

// Strictly valid JSON: figures that are not finite are left out, and bad UTF-8 is replaced.
namespace assay {

std::string to_json(const Result& result);

// One line each, for writers that add to a file as they go.
std::string to_json(const Row& row);
std::string to_json(const Failure& failure);
std::string to_json(const Skipped& skipped);

// The keys that all repetitions of a case share are most of a row. A writer of many makes them
// once.
std::string case_json(const Row& row);
std::string to_json(const Row& row, std::string its_case);

// The text around the three lists that grow during a run. The entries of a list go in between,
// separated by commas.
struct JsonFrame {
  std::string before_failures;
  std::string before_unavailable;
  std::string before_rows;
  std::string end;
};
JsonFrame json_frame(const Result& result);

std::string row_name(const Row& row);

// Google Benchmark's CSV columns, then every counter that any row has.
std::string to_csv(const Result& result);

// It also reads the JSON of any Google Benchmark program. There, times become ns, an error becomes
// a failure, and a skipped case is unavailable. A file that is cut off keeps its whole rows and is
// incomplete. Throws UsageError, which names the file and the cause.
Result read_result(const std::filesystem::path& path);

// Throws UsageError with the cause alone.
Result parse_result(std::string_view text);

}  // namespace assay
