// Rules on the ranges and the baseline themselves: one that judged nothing must not pass for one
// that was met.

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/core.h>

#include "support/core/spelling.h"
#include "support/core/text.h"
#include "tools/assay/check/assessment.h"
#include "tools/assay/check/rules.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

// The beginnings of the fleet's case names, up to each slash.
std::vector<std::string> name_beginnings(const Fleet& fleet) {
  std::set<std::string> beginnings;
  for (const Cohort& cohort : fleet.cohorts) {
    for (auto end = cohort.name.find('/'); end != std::string::npos;
         end = cohort.name.find('/', end + 1)) {
      beginnings.insert(cohort.name.substr(0, end + 1));
    }
  }
  return {beginnings.begin(), beginnings.end()};
}

std::vector<std::string> models_of(const Fleet& fleet) {
  std::set<std::string> models;
  for (const Cohort& cohort : fleet.cohorts) {
    if (!cohort.model.empty() && cohort.description.component != Component::cpu)
      models.insert("'" + cohort.model + "'");
  }
  return {models.begin(), models.end()};
}

std::string why_unused(const ExpectedRange& range, const Fleet& fleet) {
  const auto is_named = [&](const Cohort& cohort) {
    return std::ranges::any_of(
        range.cases, [&](const std::string& start) { return cohort.name.starts_with(start); });
  };
  const auto is_on_device = [&](const Cohort& cohort) {
    return range.devices.empty() || std::ranges::count(range.devices, cohort.model) > 0;
  };
  std::vector<std::string> reasons;
  if (std::ranges::none_of(fleet.cohorts, is_on_device)) {
    reasons.push_back(fmt::format("it is for '{}', and the results are of {}",
                                  join(range.devices, "', '"), first_few(models_of(fleet))));
  }
  const auto named = std::ranges::find_if(fleet.cohorts, is_named);
  if (named == fleet.cohorts.end()) {
    const std::string first = range.cases.empty() ? "" : range.cases.front();
    reasons.push_back("no case starts like that" + did_you_mean(first, name_beginnings(fleet)));
  }
  if (!reasons.empty()) return join(reasons, "; ");
  return fmt::format(
      "the nearest case is {}, but it lacks {}, is too small, shared its hardware, or has an "
      "earlier range",
      short_name(named->name), range.counter);
}

void report_unused(const std::string& what, const Criteria& criteria, Assessment& assessment) {
  if (criteria.require_reference) assessment.incomplete.push_back({what + " judged nothing"});
}

}  // namespace

void check_ranges_applied(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  std::map<std::string, bool> any_applied;  // by file
  for (const ExpectedRange& range : fleet.ranges) {
    const bool applied = fleet.ranges_applied.contains(&range);
    if (applied && !range.source.empty()) assessment.sources.insert(range.source);
    if (range.file.empty()) continue;
    any_applied[range.file] |= applied;
    if (applied) continue;
    assessment.warnings.push_back(
        {fmt::format("the range for {} in {} judged nothing: {}", join(range.cases, ", "),
                     range.file, why_unused(range, fleet))});
  }
  for (const auto& [file, applied] : any_applied) {
    if (!applied) report_unused("the ranges of " + file, criteria, assessment);
  }
}

void check_baseline_applied(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  if (criteria.baseline == nullptr) return;
  const Fleet& baseline = *criteria.baseline;
  for (const Remark& remark : baseline.findings.incomplete)
    assessment.incomplete.push_back({"the baseline " + remark.text});
  for (const Finding& finding : baseline.findings.suspects | std::views::take(1)) {
    assessment.warnings.push_back({fmt::format("the baseline is not sound itself: {} has {}",
                                               finding.subject.label(), finding.problem)});
  }
  for (const std::string& drill : baseline.drills)
    assessment.drills.push_back("the baseline " + drill);
  std::set<std::string> absent;
  for (const auto& [name, index] : baseline.cohorts_named) {
    if (!fleet.cohorts_named.contains(name)) absent.insert(name);
  }
  if (assessment.by_baseline == 0) {
    const std::string nearest =
        baseline.cohorts.empty()
            ? "it holds no figure"
            : fmt::format("it has {} of {}, and the results are of {}",
                          short_name(baseline.cohorts.front().name), first_few(models_of(baseline)),
                          first_few(models_of(fleet)));
    assessment.warnings.push_back(
        {"the baseline has no case on like hardware to judge by: " + nearest});
    report_unused("the baseline", criteria, assessment);
  } else if (!absent.empty()) {
    assessment.warnings.push_back(
        {fmt::format("the results lack {} of the baseline, such as {}",
                     counted(absent.size(), "case"), short_name(*absent.begin()))});
  }
}

void check_lost_cases(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  const Fleet* baseline = criteria.baseline;
  fleet.lost_cases.report(baseline != nullptr ? &baseline->lost_cases : nullptr, assessment);
}

}  // namespace assay
