#include "tools/assay/check/assessment.h"

#include <fmt/core.h>

#include "tools/assay/check/rules.h"
#include "tools/assay/results/presentation.h"

namespace assay {

ExitCode Assessment::exit_code() const {
  if (!suspects.empty()) return ExitCode::bad_verdict;
  return incomplete.empty() ? ExitCode::passed : ExitCode::incomplete;
}

std::string_view Assessment::verdict() const {
  if (!suspects.empty()) return "suspect";
  if (!incomplete.empty()) return "incomplete";
  return without_reference.empty() ? "healthy" : "no reference";
}

Assessment assess(const Fleet& fleet, const Criteria& criteria) {
  Assessment assessment{fleet.findings};
  assessment.drills = fleet.drills;
  assessment.files = fleet.files.size();
  for (const FleetRule rule : fleet_rules()) rule(fleet, criteria, assessment);
  for (const auto& [what, files] : fleet.files_noted)
    assessment.warnings.push_back({fmt::format("{}: {}", first_few(files, 1), what)});

  std::set<std::uint32_t> gpus;
  for (const Participant& participant : fleet.participants) {
    if (participant.scope == Scope::device) gpus.insert(participant.identity);
  }
  assessment.gpus = gpus.size();
  judge_nodes(fleet, criteria, assessment);
  if (criteria.require_reference && !assessment.without_reference.empty()) {
    assessment.incomplete.push_back(
        {"there is no reference for " + assessment.without_reference.front()});
  }
  return assessment;
}

}  // namespace assay
