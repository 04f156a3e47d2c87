#include "tools/assay/compare/criteria_flags.h"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "support/core/text.h"
#include "tools/assay/logs/line_reader.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

constexpr std::size_t kMostRules = 10'000;
constexpr std::size_t kLongestRule = 1'000;

ChangeCriteria::Rule parse_rule(std::string_view text, const std::string& line) {
  const std::size_t gap = text.find_first_of(" \t");
  if (gap == std::string_view::npos || text.size() > kLongestRule) {
    throw UsageError("expected a pattern, a space and a threshold, such as 'stream/triad 2%'");
  }
  const std::string pattern(text.substr(0, gap));
  return {NameFilter(pattern), parse_threshold(trim(text.substr(gap))),
          fmt::format("{}: '{}'", line, pattern)};
}

std::vector<ChangeCriteria::Rule> read_rules(const std::string& file) {
  std::vector<ChangeCriteria::Rule> rules;
  LineReader reader(file);
  while (const auto line = reader.next()) {
    const std::string_view text = trim(line->text.substr(0, line->text.find('#')));
    if (text.empty()) continue;
    const std::string place = fmt::format("{}, line {}", file, line->number);
    try {
      if (rules.size() == kMostRules) throw UsageError(fmt::format("over {} rules", kMostRules));
      rules.push_back(parse_rule(text, place));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", place, error.what()));
    }
  }
  return rules;
}

}  // namespace

void CriteriaFlags::add_flags(CLI::App& app) {
  app.add_option("--threshold", threshold, "The change in time that matters")
      ->type_name("PERCENT")
      ->capture_default_str();
  app.add_option("--thresholds", thresholds_file,
                 "Thresholds by case, in lines such as 'stream/triad 2%'")
      ->type_name("FILE");
  app.add_option("--filter", filter, "Judge only these cases; a leading minus leaves them out")
      ->type_name("REGEX");
  app.add_flag("--strict", strict, "Exit 3 for any slowdown that noise leaves in doubt");
}

ChangeCriteria CriteriaFlags::read() const {
  ChangeCriteria criteria{parse_threshold(threshold)};
  if (!thresholds_file.empty()) criteria.rules = read_rules(thresholds_file);
  criteria.filter = NameFilter(filter);
  criteria.strict = strict;
  return criteria;
}

}  // namespace assay
