#include "tools/assay/check/groups.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "support/core/collectives/link_matrix.h"
#include "support/core/collectives/localise.h"
#include "support/core/results/case_name.h"
#include "support/core/results/inference.h"
#include "support/core/statistics.h"
#include "support/core/text.h"
#include "tools/assay/check/conditions.h"
#include "tools/assay/check/rules.h"

namespace assay {
namespace {

std::vector<std::string> hosts_of(const std::vector<int>& ranks, const RankTable& rank_table) {
  std::set<std::string> hosts;
  for (const int rank : ranks) {
    if (const RankInfo* known = rank_table.find(rank)) hosts.insert(known->host);
  }
  return {hosts.begin(), hosts.end()};
}

// In a job on several hosts, a suspect whose groups with other hosts are no slower than usual has a
// fault inside its host.
NodeComponent component_of(const Suspect& suspect, const Row& row, const RunView& run) {
  const Component component = run.component_of(row);
  if (component != Component::network || suspect.host.empty()) return node_component(component);
  std::vector<double> own;
  std::vector<double> all;
  for (const GroupFigure& group : row.groups) {
    if (hosts_of(group.ranks, run.ranks).size() < 2) continue;
    all.push_back(group.best_ns);
    if (std::ranges::find_first_of(group.ranks, suspect.ranks) != group.ranks.end())
      own.push_back(group.best_ns);
  }
  constexpr double kSlowerThanUsual = 1.2;
  const bool inside = suspect.kind == Suspect::Kind::link ||
                      (!own.empty() && median(own) < kSlowerThanUsual * std::ranges::min(all));
  const std::optional<CaseName> name = CaseName::parse(row.run_name);
  return node_component(inside && name && !all.empty() ? component_between(name->where, 2, 1)
                                                       : component);
}

Finding finding_of(const Suspect& suspect, const Row* row, const RunView& run) {
  const std::vector<std::string> hosts =
      suspect.host.empty() ? hosts_of(suspect.ranks, run.ranks) : std::vector{suspect.host};
  const NodeComponent component =
      row != nullptr
          ? component_of(suspect, *row, run)
          : node_component(infer_description(suspect.name, {}, run.ranks.host_count()).component);
  Finding finding{.subject = hosts.empty() ? run.ranks.job() : run.ranks.job_on(hosts),
                  .problem = fmt::format("slow {}", words_for(component)),
                  .component = component,
                  .remedy = hosts.size() == 1 ? Remedy::drain : Remedy::retest,
                  .basis = "groups",
                  .name = suspect.name,
                  .evidence = suspect.reason,
                  .is_symptom = true};
  const RankInfo* rank = suspect.ranks.size() == 1 ? run.ranks.find(suspect.ranks[0]) : nullptr;
  if (rank == nullptr) {
    if (suspect.kind == Suspect::Kind::link)
      finding.subject.scope = "ranks " + number_ranges(suspect.ranks);
    return finding;
  }
  finding.subject = run.ranks.subject(*rank, rank->device.has_value());
  if (row == nullptr) return finding;
  const auto own = std::ranges::find(row->telemetry, rank->rank, &Telemetry::rank);
  if (own != row->telemetry.end()) {
    finding.cause = likely_cause(conditions_of(*own), {&rank->figures});
  }
  return finding;
}

}  // namespace

void check_groups(const RunView& run, FindingList& findings) {
  if (run.result.timings_meaningless || run.result.configuration.contains("split")) return;
  const std::vector<std::string> domains = nvlink_domains(run.result.ranks);
  const std::vector<std::string> hosts = run.ranks.hosts_by_rank();
  std::set<std::string> localised;
  for (const CaseRows& rows : run.cases) {
    if (rows.rows.front()->groups.empty()) continue;
    const Row row = fastest_groups(rows);
    localised.insert(row.run_name);
    for (const Suspect& suspect :
         is_link_matrix(row) ? slow_links(row, run.result) : localise(row, hosts, domains)) {
      findings.add(finding_of(suspect, &row, run));
    }
  }
  for (const Suspect& suspect : run.result.suspects) {
    if (!localised.contains(suspect.name)) findings.add(finding_of(suspect, nullptr, run));
  }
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

bool groups_stay_on_hosts(const Row& row, const RankTable& rank_table) {
  return !row.groups.empty() && std::ranges::all_of(row.groups, [&](const GroupFigure& group) {
    return hosts_of(group.ranks, rank_table).size() == 1;
  });
}

}  // namespace assay
