#include "support/core/results/result.h"

#include <algorithm>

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
  for (const Failure& failure : result.failures) names.insert(failure.name);
  return names;
}

}  // namespace assay
