#include "tools/assay/check/file_findings.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "support/core/collectives/localise.h"
#include "support/core/text.h"
#include "tools/assay/check/conditions.h"

namespace assay {
namespace {

Finding finding_of(const Suspect& suspect, const Row* row, const RankTable& rank_table) {
  Finding finding{rank_table.job(), suspect.name, "groups", suspect.reason};
  const RankInfo* rank =
      suspect.ranks.size() == 1 ? rank_table.find(suspect.ranks.front()) : nullptr;
  if (rank == nullptr) {
    finding.subject.host = suspect.host;
    finding.subject.scope =
        suspect.kind == Suspect::Kind::link ? "ranks " + number_ranges(suspect.ranks) : "";
    return finding;
  }
  finding.subject = rank_table.subject(*rank, rank->device.has_value());
  if (row == nullptr) return finding;
  const auto own = std::ranges::find(row->telemetry, rank->rank, &Telemetry::rank);
  if (own != row->telemetry.end()) {
    finding.cause = likely_cause(conditions_of(*own), {&rank->figures});
  }
  return finding;
}

}  // namespace

std::vector<Finding> faults(const Result& result, const RankTable& rank_table) {
  std::vector<Finding> findings;
  for (const Failure& failure : result.failures) {
    if (failure.kind == Failure::Kind::hang) continue;
    findings.push_back(
        {rank_table.subject(failure.rank, failure.name), failure.name, "failure",
         (failure.kind == Failure::Kind::wrong ? "wrong data: " : "error: ") + failure.reason});
  }
  for (const Row& row : result.rows) {
    for (const Telemetry& telemetry : row.telemetry) {
      const auto errors = telemetry.figures.find("ecc_uncorrected");
      if (errors == telemetry.figures.end() || errors->second <= 0) continue;
      findings.push_back({rank_table.subject(telemetry.rank, ""), row.run_name, "telemetry",
                          fmt::format("uncorrected ECC errors: {}, expected 0", errors->second)});
    }
  }
  return findings;
}

std::vector<Finding> slow_groups(const Result& result, const RankTable& rank_table) {
  const std::vector<std::string> hosts = rank_table.hosts_by_rank();
  std::vector<Finding> findings;
  std::set<std::string> localised;
  for (const CaseRows& rows : rows_by_case(result)) {
    if (rows.rows.front()->groups.empty()) continue;
    const Row row = fastest_groups(rows);
    localised.insert(row.run_name);
    for (const Suspect& suspect : localise(row, hosts)) {
      findings.push_back(finding_of(suspect, &row, rank_table));
    }
  }
  for (const Suspect& suspect : result.suspects) {
    if (!localised.contains(suspect.name))
      findings.push_back(finding_of(suspect, nullptr, rank_table));
  }
  return findings;
}

Row fastest_groups(const CaseRows& rows) {
  Row fastest = *rows.rows.front();
  for (const Row* row : rows.rows) {
    for (std::size_t i = 0; i < std::min(row->groups.size(), fastest.groups.size()); ++i) {
      const GroupFigure& group = row->groups[i];
      if (group.ranks == fastest.groups[i].ranks && group.best_ns < fastest.groups[i].best_ns) {
        fastest.groups[i] = group;
      }
    }
  }
  return fastest;
}

bool has_comparable_groups(const Row& row) {
  std::set<std::size_t> sizes;
  for (const GroupFigure& group : row.groups) sizes.insert(group.ranks.size());
  return sizes.size() < row.groups.size();
}

}  // namespace assay
