#include "support/judge/changes/cases.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "support/core/text.h"

namespace assay {

double ChangeCriteria::threshold_for(const std::string& name) const {
  for (const Rule& rule : rules) {
    if (rule.cases.matches(name)) return rule.threshold;
  }
  return threshold;
}

void ChangeCriteria::check_against(const std::vector<std::string>& names,
                                   Findings& findings) const {
  const auto matches_any = [&](const NameFilter& pattern) {
    return std::ranges::any_of(names, [&](const auto& name) { return pattern.matches(name); });
  };
  if (!names.empty() && !matches_any(filter)) {
    throw UsageError(fmt::format("--filter matches none of the {}, such as '{}'",
                                 counted(names.size(), "case"), names.front()));
  }
  for (const Rule& rule : rules) {
    if (!matches_any(rule.cases)) findings.add(warning(rule.source + " matches no case"));
  }
}

std::vector<const LaunchTime*> times_of(const CaseRecord* record, const Observations& table) {
  if (record == nullptr) return {};
  return pointers_to(record->times, [&](const LaunchTime& time) {
    return time.mean_ns > 0 && table.launches[time.launch].is_timed;
  });
}

std::string failure_of(const CaseRecord* record, const Observations& table, Id launch) {
  if (record == nullptr) return {};
  for (const Lapse& lapse : record->lapses) {
    if (!lapse.is_failure() || !lapse.is_in(launch)) continue;
    const Place& place = table.participants[lapse.participant].place;
    std::vector<std::string> where{place.names_a_host() ? place.label() : ""};
    if (lapse.rank && place.kind != Place::Kind::rank)
      where.push_back(fmt::format("rank {}", *lapse.rank));
    return joined({joined(where), lapse.reason.empty() ? "no reason given" : lapse.reason}, ": ");
  }
  return {};
}

void add_launch_findings(const Observations& table, Findings& findings) {
  std::set<std::string_view> passed_on;  // launches repeat their own warnings
  for (const Launch& launch : table.launches) {
    if (!launch.unfinished.empty()) findings.add(gap(launch.file + ' ' + launch.unfinished));
    if (!launch.is_timed)
      findings.add(gap(launch.file + " comes from sanitizer mode, so its times mean nothing"));
    if (!launch.drill.empty())
      findings.add(warning(fmt::format("{} is a drill (--inject={})", launch.file, launch.drill)));
    for (const std::string& text : launch.warnings) {
      if (passed_on.insert(text).second) findings.add(warning(launch.file + ": " + text));
    }
  }
}

double as_fraction(double log_difference) {
  constexpr double kLargestLog = 100;  // keeps absurd inputs finite
  return std::expm1(std::min(log_difference, kLargestLog));
}

}  // namespace assay
