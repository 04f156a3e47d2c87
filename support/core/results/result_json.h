#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "support/core/results/result.h"

// Strictly valid JSON: figures that are not finite are left out, and bad UTF-8 is replaced.
namespace assay {

std::string to_json(const Result& result);

// The same in pieces, for more rows than memory holds. `more_rows` adds the JSON of each.
using AddText = std::function<void(const std::string&)>;
void write_json(const Result& result, const AddText& write,
                const std::function<void(const AddText&)>& more_rows);

// The keys that all repetitions of a case share are most of a row. A writer of many makes them
// once.
std::string case_json(const Row& row);
std::string to_json(const Row& row, std::string its_case);

std::string row_name(const Row& row);

// Whether a user's counter of this name would be taken for something of Assay's.
bool is_reserved_in_a_row(std::string_view key);

// Google Benchmark's CSV columns, then every counter that any row has.
std::string to_csv(const Result& result);

// It also reads the JSON of any Google Benchmark program. There, times become ns, an error becomes
// a failure, and a skipped case is unavailable. A file that is cut off keeps its whole rows and is
// incomplete. Throws UsageError, which names the file and the cause.
Result read_result(const std::filesystem::path& path);

// Throws UsageError with the cause alone.
Result parse_result(std::string_view text);

}  // namespace assay
