#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/statistics.h"
#include "support/core/text.h"
#include "support/judge/changes/comparison.h"

namespace assay {
namespace {

// Such as "NCCL_ALGO=Tree".
std::string distinctive_variables(const Setting& setting, const std::vector<Setting>& settings) {
  std::set<std::string> words;
  for (const Setting& other : settings) {
    for (const EnvironmentChange& change :
         setting.launches.environment.changes_since(other.launches.environment)) {
      if (change.is_variable() && !change.after.empty())
        words.insert(change.key + '=' + change.after);
    }
  }
  return join({words.begin(), words.end()}, " ");
}

std::vector<std::string> labels_of(const std::vector<Setting>& settings) {
  const auto found = transformed(
      settings, [&](const Setting& own) { return distinctive_variables(own, settings); });
  std::vector<std::string> labels;
  for (std::size_t i = 0; i < settings.size(); ++i) {
    std::string label = settings[i].label;
    if (label.empty() && std::ranges::count(found, found[i]) == 1) label = found[i];
    if (label.empty()) label = settings[i].path;
    if (contains(labels, label)) throw UsageError("two settings have the label '" + label + "'");
    labels.push_back(label);
  }
  return labels;
}

// Fills in the times. A setting that failed has none, since fast and wrong is not best. Settings
// that were timed for different lengths are ranked by their fastest samples.
RankedCase timed_case(const std::string& name, const std::vector<Setting>& settings,
                      Ranking& ranking) {
  std::vector<const LaunchTime*> all;
  for (const auto& [label, path, launches] : settings)
    append(all, times_of(launches.table.find(name), launches.table));
  const bool bursts = only_bursts_compare(all);

  RankedCase ranked{name};
  std::vector<std::string> notes;
  for (std::size_t i = 0; i < settings.size(); ++i) {
    const Observations& table = settings[i].launches.table;
    const CaseRecord* record = table.find(name);
    std::optional<double>& time = ranked.times_ns.emplace_back();
    const auto logs = transformed(times_of(record, table), [&](const LaunchTime* launch) {
      return std::log(bursts ? launch->best_ns : launch->mean_ns);
    });
    if (const std::string failure = failure_of(record, table); !failure.empty()) {
      ranking.add({.name = name});
      notes.push_back(fmt::format("failed with {}: {}", ranking.labels[i], failure));
    } else if (logs.empty()) {
      notes.push_back("not measured with " + ranking.labels[i]);
    } else {
      time = std::exp(median(logs));
      ranked.rate_unit = metric_named(record->counter).unit;
      ranked.work = record->work;
    }
  }
  ranked.note = join(notes, "; ");
  return ranked;
}

void choose_best(RankedCase& ranked, const std::vector<std::string>& labels, const auto& compared) {
  std::vector<std::pair<double, std::size_t>> order;
  for (std::size_t i = 0; i < ranked.times_ns.size(); ++i) {
    if (ranked.times_ns[i]) order.emplace_back(*ranked.times_ns[i], i);
  }
  if (order.empty()) return;
  std::ranges::sort(order);
  const auto [best_ns, best] = order.front();
  ranked.best = best;
  if (ranked.times_ns.front() && best != 0) ranked.gain = *ranked.times_ns.front() / best_ns - 1;
  if (order.size() == 1) return;
  const auto [second_ns, second] = order[1];
  ranked.lead = second_ns / best_ns - 1;
  const CaseChange& change =
      *std::ranges::find(compared(best, second).cases, ranked.name, &CaseChange::name);
  ranked.clear = change.outcome == Outcome::regression && *ranked.lead > change.threshold;
  if (!ranked.clear) ranked.note = joined({"tied with " + labels[second], ranked.note}, "; ");
}

}  // namespace

Ranking rank_settings(const std::vector<Setting>& settings, const ChangeCriteria& criteria) {
  Ranking ranking{{}, labels_of(settings)};
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  std::set<std::vector<std::string>> hardware;
  for (const Setting& setting : settings) {
    const Observations& table = setting.launches.table;
    for (const CaseRecord& record : table.cases) {
      const bool ran = !record.times.empty() || !failure_of(&record, table).empty();
      if (ran && seen.insert(record.name).second) names.push_back(record.name);
    }
    hardware.insert(distinct(table.participants, [](const auto& own) { return own.place.host; }));
    add_launch_findings(table, ranking);
  }
  if (hardware.size() > 1)
    ranking.add(warning("the settings ran on different hosts, so a lead may be the hardware's"));
  criteria.check_against(names, ranking);

  std::map<std::pair<std::size_t, std::size_t>, Comparison> pairs;  // each when it is first needed
  const auto compared = [&](std::size_t a, std::size_t b) -> const Comparison& {
    return remembered(pairs, std::pair(a, b), [&] {
      return compare(settings[a].launches.table, settings[b].launches.table, criteria);
    });
  };
  std::vector<std::string> partial;
  for (const std::string& name : names) {
    if (!criteria.filter.matches(name)) continue;
    RankedCase ranked = timed_case(name, settings, ranking);
    if (!ranked.note.empty()) partial.emplace_back(short_name(name));
    choose_best(ranked, ranking.labels, compared);
    ranking.cases.push_back(std::move(ranked));
  }
  if (!partial.empty()) ranking.add(gap("some settings have no time for " + first_few(partial)));
  return ranking;
}

}  // namespace assay
