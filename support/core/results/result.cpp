#include "support/core/results/result.h"

#include <algorithm>
#include <unordered_map>

namespace assay {

std::string fact_or(const Attributes& facts, std::string_view key, std::string_view otherwise) {
  const auto found = facts.find(key);
  return found == facts.end() ? std::string(otherwise) : found->second;
}

std::vector<std::string> abnormal_throttling(const Telemetry& telemetry) {
  std::vector<std::string> reasons = telemetry.throttle;
  std::erase(reasons, "power_cap");
  return reasons;
}

std::size_t wrong_cases(const Result& result) {
  return static_cast<std::size_t>(
      std::ranges::count(result.failures, Failure::Kind::wrong, &Failure::kind));
}

std::set<std::string> measured_cases(const Result& result) {
  std::set<std::string> names;
  for (const Row& row : result.rows) names.insert(row.run_name);
  return names;
}

std::set<std::string> finished_cases(const Result& result) {
  std::set<std::string> names = measured_cases(result);
  for (const Failure& failure : result.failures) {
    if (failure.kind != Failure::Kind::hang) names.insert(failure.name);
  }
  return names;
}

std::vector<CaseRows> rows_by_case(const Result& result) {
  std::vector<CaseRows> cases;
  std::unordered_map<std::string_view, std::size_t> index;
  const auto case_of = [&](const Row& row) -> CaseRows& {
    const auto [entry, added] = index.try_emplace(row.run_name, cases.size());
    return added ? cases.emplace_back() : cases[entry->second];
  };
  for (const Row& row : result.rows) {
    CaseRows& rows = case_of(row);
    if (row.aggregate.empty()) rows.rows.push_back(&row);
    if (row.aggregate == "stddev") rows.deviation = &row;
  }
  for (const std::string_view aggregate : {"median", "mean"}) {
    for (const Row& row : result.rows) {
      if (row.aggregate == aggregate && case_of(row).rows.empty()) case_of(row).rows = {&row};
    }
  }
  std::erase_if(cases, [](const CaseRows& rows) { return rows.rows.empty(); });
  return cases;
}

}  // namespace assay
