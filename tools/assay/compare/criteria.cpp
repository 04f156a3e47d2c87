#include "tools/assay/compare/criteria.h"

#include <algorithm>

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

double ChangeCriteria::threshold_for(const std::string& name) const {
  for (const Rule& rule : rules) {
    if (rule.cases.matches(name)) return rule.threshold;
  }
  return threshold;
}

std::vector<std::string> ChangeCriteria::check_against(
    const std::vector<std::string>& names) const {
  const auto matches_any = [&](const NameFilter& pattern) {
    return std::ranges::any_of(names, [&](const auto& name) { return pattern.matches(name); });
  };
  if (!names.empty() && !matches_any(filter)) {
    throw UsageError(fmt::format("--filter matches none of the {}, such as '{}'",
                                 counted(names.size(), "case"), names.front()));
  }
  std::vector<std::string> warnings;
  for (const Rule& rule : rules) {
    if (!matches_any(rule.cases)) warnings.push_back(rule.source + " matches no case");
  }
  return warnings;
}

ChangeCriteria CriteriaFlags::read() const {
  ChangeCriteria criteria(parse_threshold(threshold));
  if (!thresholds_file.empty()) criteria.rules = read_rules(thresholds_file);
  criteria.filter = NameFilter(filter);
  criteria.strict = strict;
  return criteria;
}

}  // namespace assay
