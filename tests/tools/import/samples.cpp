#include "tests/tools/import/samples.h"

#include <algorithm>
#include <stdexcept>

#include "support/core/text.h"
#include "tests/common/scratch.h"

namespace assay::test {

std::string sample(std::string_view name) {
  return read_file(source_path("tests/tools/import/logs/" + std::string(name) + ".log"));
}

Result imported(std::string_view text, const ImportHints& hints) {
  return import_log(LineReader::from_text(text), hints);
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  auto at = text.find(from);
  if (at == std::string::npos) throw std::invalid_argument("no '" + std::string(from) + "'");
  for (; at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string without_lines(const std::string& text, const Names& containing) {
  Names kept;
  for (const std::string_view line : split(text, '\n')) {
    const auto in_line = [&](const std::string& part) { return line.find(part) != line.npos; };
    if (std::ranges::none_of(containing, in_line)) kept.emplace_back(line);
  }
  return join(kept, "\n");
}

std::string name_of(const Row& row) { return replaced(row.run_name, "/manual_time", ""); }

Names failed_names(const Result& result) {
  Names names;
  for (const Failure& failure : result.failures) {
    names.push_back(replaced(failure.name, "/manual_time", ""));
  }
  return names;
}

}  // namespace assay::test
