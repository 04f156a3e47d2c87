#pragma once

#include <string>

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

}  // namespace assay
