#include "tools/assay/command.h"

#include <filesystem>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include "support/core/files.h"
#include "support/core/text.h"
#include "support/judge/changes/cases.h"
#include "tools/assay/logs/line_reader.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

constexpr std::size_t kMostRules = 10'000;
constexpr std::size_t kLongestRule = 1'000;

std::vector<ChangeCriteria::Rule> read_rules(const std::string& file) {
  std::vector<ChangeCriteria::Rule> rules;
  if (file.empty()) return rules;
  LineReader reader(file);
  while (const auto line = reader.next()) {
    const std::string_view text = trim(line->text.substr(0, line->text.find('#')));
    if (text.empty()) continue;
    const std::string place = fmt::format("{}, line {}", file, line->number);
    try {
      if (rules.size() == kMostRules) throw UsageError(fmt::format("over {} rules", kMostRules));
      const std::string pattern(text.substr(0, text.find_first_of(" \t")));
      if (pattern == text || text.size() > kLongestRule)
        throw UsageError("expected a pattern, a space and a threshold, such as 'stream/triad 2%'");
      rules.push_back({NameFilter(pattern), parse_threshold(trim(text.substr(pattern.size()))),
                       fmt::format("{}: '{}'", place, pattern)});
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", place, error.what()));
    }
  }
  return rules;
}

}  // namespace

void Output::add_flags(CLI::App& app, const std::vector<std::string>& formats) {
  app.add_option("--format", format, "Output format")
      ->check(CLI::IsMember(formats))
      ->capture_default_str();
  app.add_option("-o,--output", path, "Write to FILE instead of standard output")
      ->type_name("FILE");
}

void Output::require_usable(const std::vector<std::string>& inputs) const {
  if (path.empty()) return;
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored) &&
        std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, path, ignored)) {
      throw UsageError(fmt::format("the output '{}' is also an input", path));
    }
  }
  require_writable(path);
}

void Output::write(std::string_view content) const {
  if (path.empty()) {
    write_all(STDOUT_FILENO, content, "standard output");
  } else {
    write_file(path, content);
  }
}

void CriteriaFlags::add_flags(CLI::App& app) {
  app.add_option("--threshold", threshold, "The change in time that matters")
      ->type_name("PERCENT")
      ->default_val(percent(kPolicy.change_threshold));
  app.add_option("--thresholds", thresholds_file,
                 "Thresholds by case, in lines such as 'stream/triad 2%'")
      ->type_name("FILE");
  app.add_option("--filter", filter, "Judge only these cases; a leading minus leaves them out")
      ->type_name("REGEX");
  app.add_flag("--strict", strict, "Exit 3 for any slowdown that noise leaves in doubt");
}

ChangeCriteria CriteriaFlags::read() const {
  return {parse_threshold(threshold), read_rules(thresholds_file), NameFilter(filter), strict};
}

}  // namespace assay
