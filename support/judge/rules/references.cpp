// Rules on the ranges, the topology and the baseline themselves: one that judged nothing must not
// pass for one that was met.

#include "support/judge/rules/rules.h"

namespace assay {
namespace {

// The beginnings of the cases' names, up to each slash.
std::vector<std::string> name_beginnings(const Observations& table) {
  std::set<std::string> beginnings;
  for (const CaseRecord& record : table.cases) {
    const std::string& name = record.name;
    for (auto end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1))
      beginnings.insert(name.substr(0, end + 1));
  }
  return {beginnings.begin(), beginnings.end()};
}

std::string models_of(const Observations& table) {
  std::set<std::string> models;
  for (const Cohort& cohort : table.cohorts) {
    if (!cohort.model.empty() && cohort.component != Component::cpu)
      models.insert("'" + cohort.model + "'");
  }
  return first_few({models.begin(), models.end()});
}

std::string why_unused(const Range& range, const Observations& table) {
  const auto is_named = [&](const CaseRecord& record) {
    return std::ranges::any_of(
        range.cases, [&](const std::string& start) { return record.name.starts_with(start); });
  };
  const auto is_on_device = [&](const Cohort& cohort) {
    return range.devices.empty() || std::ranges::count(range.devices, cohort.model) > 0;
  };
  std::vector<std::string> reasons;
  if (std::ranges::none_of(table.cohorts, is_on_device)) {
    reasons.push_back(fmt::format("it is for '{}', and the results are of {}",
                                  join(range.devices, "', '"), models_of(table)));
  }
  const auto named = std::ranges::find_if(table.cases, is_named);
  if (named == table.cases.end()) {
    const std::string first = range.cases.empty() ? "" : range.cases.front();
    reasons.push_back("no case starts like that" + did_you_mean(first, name_beginnings(table)));
  }
  if (!reasons.empty()) return join(reasons, "; ");
  return fmt::format(
      "the nearest case is {}, but it lacks {}, is too small, shared its hardware, or has an "
      "earlier range",
      short_name(named->name), range.counter);
}

}  // namespace

void check_ranges_applied(const Fleet& fleet, Assessment& assessment) {
  for (Id id = 0; id < fleet.ranges.all.size(); ++id) {
    const Range& range = fleet.ranges.all[id];
    if (range.is_built_in() || fleet.ranges.applied.contains(id)) continue;
    assessment.add(
        gap(fmt::format("the range for {} in {} judged nothing: {}", join(range.cases, ", "),
                        range.file, why_unused(range, fleet.table))));
  }
}

void check_topology_applied(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  std::vector<std::string> absent;
  for (const auto& [host, equipment] : fleet.inventory) {
    if (switches_above(host, criteria.topology) == nullptr) absent.push_back(host);
  }
  if (criteria.topology.empty() || absent.empty()) return;
  assessment.add(warning("the topology does not list " + first_few(absent) +
                         ", so their switches cannot be named"));
}

void check_baseline_applied(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  if (criteria.baseline == nullptr) return;
  const Observations& baseline = criteria.baseline->table;
  Assessment own{criteria.baseline->findings};
  check_failures(*criteria.baseline, own);
  check_launches(*criteria.baseline, own);
  for (const std::string& text : own.texts(Severity::gap))
    assessment.add(gap("the baseline " + text));
  if (const auto fault = std::ranges::find(own.all, Severity::fault, &Finding::severity);
      fault != own.all.end()) {
    assessment.add(warning(fmt::format("the baseline is not sound itself: {} has {}",
                                       fault->place->label(), fault->problem)));
  }
  for (const std::string& drill : own.drills) assessment.drills.push_back("the baseline " + drill);

  const auto absent = pointers_to(baseline.cases, [&](const CaseRecord& record) {
    return !record.cohorts.empty() && fleet.table.find(record.name) == nullptr;
  });
  if (assessment.judged_by[Basis::baseline] == 0) {
    std::string nearest = "it holds no figure";
    if (!baseline.cohorts.empty()) {
      nearest = fmt::format("it has {} of {}, and the results are of {}",
                            short_name(baseline.cases[baseline.cohorts.front().case_id].name),
                            models_of(baseline), models_of(fleet.table));
    }
    const char* text = "the baseline judged nothing, since it has no case on like hardware: ";
    assessment.add(gap_if(criteria.require_reference.value_or(true), text + nearest));
  } else if (!absent.empty()) {
    assessment.add(
        warning(fmt::format("the results lack {} of the baseline, such as {}",
                            counted(absent.size(), "case"), short_name(absent[0]->name))));
  }
}

}  // namespace assay
