#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/assay/import/import_log.h"

namespace assay::test {

using Names = std::vector<std::string>;

std::string sample(std::string_view name);  // tests/tools/import/logs/NAME.log
Result imported(std::string_view text, const ImportHints& hints = {});

// Every occurrence. Throws if there is none, so that no test passes on an unchanged log.
std::string replaced(std::string text, std::string_view from, std::string_view to);
std::string without_lines(const std::string& text, const Names& containing);

// Without "/manual_time".
std::string name_of(const Row& row);
Names failed_names(const Result& result);

}  // namespace assay::test
