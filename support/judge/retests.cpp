#include <numeric>

#include "support/core/collectives/link_matrix.h"
#include "support/judge/assessment.h"

namespace assay {
namespace {

Suspect suspect_of(const Finding& finding) {
  const Place& place = finding.place.value();
  if (place.rank && place.ranks.empty())
    return {finding.name, Suspect::Kind::rank, {*place.rank}, place.host, finding.evidence};
  const bool is_host = place.kind != Place::Kind::link && !place.spans_hosts();
  return {finding.name, is_host ? Suspect::Kind::host : Suspect::Kind::link, place.ranks,
          place.host, finding.evidence};
}

std::vector<int> group_of(const Observation& observation, const Cohort& cohort,
                          const Observations& table) {
  const Place& own = table.at(observation).place;
  if (observation.partner == kNoId) return cohort.group_size > 0 ? own.ranks : std::vector<int>{};
  return {own.rank.value(), table.participants[observation.partner].place.rank.value()};
}

}  // namespace

RunFindings judge_run(const Result& result, const std::vector<Range>& ranges) {
  Fleet fleet;
  fleet.ranges.all = ranges;
  fleet.add("run", result);
  // A run does not know what was ordered, and what it records is never dropped.
  const Assessment assessment =
      assess(fleet, {.order = {.oversubscription = kPolicy.most_oversubscription}});

  RunFindings found;
  for (const Cohort& cohort : fleet.table.cohorts) {
    for (const Observation& own : cohort.observations) {
      if (!assessment.accused.contains(&own)) continue;
      auto& slow = own.is_repeated ? found.confirmed : found.unconfirmed;
      slow[fleet.table.cases[cohort.case_id].name].insert(group_of(own, cohort, fleet.table));
    }
  }
  // Other cases have groups too, such as MPI's point-to-point, but are not run to find a slow one.
  const auto names_suspects = [&](const std::string& name) {
    const auto row = std::ranges::find(result.rows, name, &Row::run_name);
    return result.configuration.contains("groups") || is_link_matrix(*row);
  };
  for (const Finding& finding : assessment.all) {
    if (finding.basis == Basis::groups && names_suspects(finding.name))
      found.suspects.push_back(suspect_of(finding));
  }
  return found;
}

void add_retests(Row& row, const Row& again) {
  const auto add = [&](const std::vector<int>& ranks, double time_ns, double best_ns) {
    auto retest = std::ranges::find(row.retests, ranks, &Retest::ranks);
    if (retest == row.retests.end()) retest = row.retests.insert(retest, {ranks});
    retest->times_ns.push_back(time_ns);
    retest->best_times_ns.push_back(best_ns);
  };
  const bool at_once = fact_or(row.details, kPairsDetail) == kPairsAtOnce;
  if (!again.groups.empty() && !at_once) {
    for (const GroupFigure& group : again.groups) add(group.ranks, group.time_ns, group.best_ns);
  } else if (row.description->scope == Scope::job || again.rank_times_ns.empty()) {
    std::vector<int> all(std::max<std::size_t>(again.rank_times_ns.size(), 1));
    std::iota(all.begin(), all.end(), 0);
    add(all, again.time_ns, figure_or_zero(again.counters, "best_time"));
  } else {
    for (std::size_t rank = 0; rank < again.rank_times_ns.size(); ++rank)
      add({static_cast<int>(rank)}, again.rank_times_ns[rank], again.rank_best_times_ns[rank]);
  }
}

}  // namespace assay
