#include "support/judge/changes/criteria.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/text.h"

namespace assay {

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

}  // namespace assay
