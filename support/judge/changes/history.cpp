#include "support/judge/changes/history.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "support/core/text.h"

namespace assay {
namespace {

// Results that were timed for another length than the latest are left out if they are few.
// Otherwise it returns true: only the fastest samples are alike.
bool settle_lengths(std::vector<const LaunchTime*>& times) {
  if (!only_bursts_compare(times)) return false;
  auto alike = filtered(times, [&](const LaunchTime* time) {
    return !timed_for_different_lengths(*time, *times.back());
  });
  if (10 * alike.size() < 9 * times.size()) return true;
  times = std::move(alike);
  return false;
}

auto gpus_by_launch(const CaseRecord& record, const Observations& table) {
  std::map<Id, std::vector<const Observation*>> of_gpus;
  for (const Id id : record.cohorts) {
    if (table.cohorts[id].kind != Place::Kind::gpu) continue;
    for (const Observation& own : table.cohorts[id].observations)
      of_gpus[table.at(own).launch].push_back(&own);
  }
  return of_gpus;
}

// A job's time hides all but its slowest GPU, and a pool of hosts hides the one that changed, so
// each of those has a series of its own too. The whole case is first.
std::vector<CaseHistory> series_of(const CaseRecord& record, const Timeline& timeline) {
  const Observations& table = timeline.table;
  std::vector<const LaunchTime*> times = times_of(&record, table);
  std::ranges::sort(times, {}, [&](const LaunchTime* own) { return timeline.order[own->launch]; });
  const bool bursts = settle_lengths(times);

  auto of_gpus = gpus_by_launch(record, table);
  std::vector<CaseHistory> all{{&record}};
  std::map<Id, std::size_t> by_slot;
  for (const LaunchTime* time : times) {
    const Launch& launch = table.launches[time->launch];
    const auto add = [&](const Participant* where, double mean_ns, double best_ns) {
      const std::size_t i =
          where == nullptr ? 0 : by_slot.try_emplace(where->slot, all.size()).first->second;
      if (i == all.size()) all.push_back({&record, &where->place});
      if (!all[i].points.empty() && all[i].points.back() == &launch) return;  // a shared GPU
      all[i].points.push_back(&launch);
      all[i].values.push_back(std::log(bursts && best_ns > 0 ? best_ns : mean_ns));
    };
    add(nullptr, time->mean_ns, time->best_ns);
    const std::vector<const Observation*>& gpus = of_gpus[time->launch];
    if (gpus.empty() && timeline.is_pool)
      add(&table.job_of(time->launch), time->mean_ns, time->best_ns);
    if (!timeline.is_pool && gpus.size() < 2) continue;
    for (const Observation* own : gpus) add(&table.at(*own), own->mean_ns, own->best_ns);
  }
  std::erase_if(all, [](const CaseHistory& own) {
    return own.place != nullptr && own.points.size() < kPolicy.fewest_results;
  });
  return all;
}

// Cases that are alike in steadiness lend each other their estimates of the noise.
void fit_all(std::vector<CaseHistory>& all, const ChangeCriteria& criteria) {
  constexpr double kLeastBound = 1e-3;  // results may be equal to the last digit
  std::map<Spread, Noise> noises;
  std::vector<std::pair<const Noise*, std::size_t>> numbers;
  std::size_t tests = 0;
  for (const CaseHistory& own : all) {
    const Spread spread = own.record->is_described ? own.record->spread : Spread::loose;
    Noise& noise = noises.try_emplace(spread, kPolicy.noise_of(spread), false).first->second;
    numbers.emplace_back(&noise, add_series(own.values, noise));
    tests += own.values.size();
  }
  for (auto& [spread, noise] : noises) noise.fit();
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto [noise, number] = numbers[i];
    all[i].fit = fit_series(all[i].values, std::sqrt(noise->scatter(number).variance),
                            std::max(noise->bound(number, tests), kLeastBound),
                            std::log1p(criteria.threshold_for(all[i].record->name)));
  }
}

bool stands(const CaseHistory& own) { return std::ranges::any_of(own.fit.shifts, &Shift::stands); }

// If only some places got slower, they are named in place of the whole case. Where hosts take
// turns, a change that none of them shows by itself is the difference between them.
void weigh_parts(History& history, bool is_pool) {
  auto by_case = grouped_by(std::exchange(history.parts, {}), &CaseHistory::record);
  for (CaseHistory& whole : history.cases) {
    const std::vector<CaseHistory>& parts = by_case[whole.record];
    std::set<const Launch*> covered;
    bool any_moved = false;
    for (const CaseHistory& part : parts) {
      covered.insert(part.points.begin(), part.points.end());
      any_moved |= !part.fit.shifts.empty() || part.fit.last_excess > 0;
    }
    const auto slower = pointers_to(parts, stands);
    const bool is_partial = !slower.empty() && (slower.size() < parts.size() || !stands(whole));
    const auto place_of = [](const CaseHistory* part) { return *part->place; };
    if (is_partial)
      history.parts.emplace_back(*slower[0]).part = place_names(transformed(slower, place_of));
    if (is_partial || (is_pool && covered.size() == whole.points.size() && !any_moved))
      whole.fit = {.levels = whole.fit.levels};
  }
}

void add_changes(const CaseHistory& own, const Timeline& timeline, History& history) {
  for (const Shift& shift : own.fit.shifts) {
    HistoryChange& change = history.changes.emplace_back(HistoryChange{&own, shift});
    change.environment = timeline.environment(&change.last())
                             .changes_since(timeline.environment(&change.last_good()));
    std::erase_if(change.environment,
                  [](const EnvironmentChange& entry) { return entry.key.ends_with("commit"); });
    if (shift.stands) history.add({.name = own.name()});
  }
}

// A case that was usually there is lost until it has been absent for a while, and then retired.
void find_lost_cases(const Timeline& timeline, History& history) {
  const auto place_of = [&](const Launch* point) { return timeline.order[timeline.id_of(point)]; };
  const Launch* latest = timeline.points.back();
  std::vector<std::string> lost;
  std::vector<std::string> retired;
  for (const CaseHistory& own : history.cases) {
    const bool failed = !failure_of(own.record, timeline.table, timeline.id_of(latest)).empty();
    if (own.points.back() == latest || failed) continue;
    const std::size_t last = place_of(own.points.back());
    const bool was_usual = own.points.size() > 2 &&
                           3 * own.points.size() > 2 * (last - place_of(own.points.front()) + 1);
    const bool is_recent = place_of(latest) - last <= kPolicy.fewest_results;
    (was_usual && is_recent ? lost : retired).emplace_back(short_name(own.record->name));
  }
  if (!lost.empty()) history.add(gap("the latest result lacks " + first_few(lost)));
  if (!retired.empty()) history.add(warning("recent results lack " + first_few(retired)));
}

// Where hosts take turns, each has one, unless it has missed two rounds.
std::set<const Launch*> latest_results(const Timeline& timeline) {
  std::map<Id, std::size_t> last;  // by host
  for (std::size_t i = 0; i < timeline.points.size(); ++i)
    last[timeline.is_pool ? timeline.host_of(timeline.points[i]) : 0] = i;
  std::set<const Launch*> latest;
  for (const auto& [host, i] : last) {
    if (i + 2 * last.size() >= timeline.points.size()) latest.insert(timeline.points[i]);
  }
  return latest;
}

// One slow result may be a bad day, so it passes unless it is very slow.
void judge_latest(const Timeline& timeline, const std::vector<CaseHistory>& parts,
                  const ChangeCriteria& criteria, History& history) {
  const std::set<const Launch*> latest = latest_results(timeline);
  for (const Launch* point : latest) {
    if (!point->unfinished.empty()) history.add(gap(point->file + ' ' + point->unfinished));
    for (const CaseRecord& record : timeline.table.cases) {
      const std::string failure = failure_of(&record, timeline.table, timeline.id_of(point));
      if (failure.empty() || !criteria.filter.matches(record.name)) continue;
      history.add({.name = record.name,
                   .evidence = fmt::format("{}: {}", short_name(record.name), failure)});
    }
  }
  std::vector<std::string> slow;
  bool is_gap = criteria.strict;
  for (const auto* all : {&std::as_const(history.cases), &parts}) {
    for (const CaseHistory& own : *all) {
      const double slowdown = as_fraction(own.fit.last_excess);
      if (!latest.contains(own.points.back()) || slowdown <= 0) continue;
      slow.push_back(fmt::format("{}{} ({})", short_name(own.record->name),
                                 own.place == nullptr ? "" : " on " + own.place->label(),
                                 signed_percent(slowdown)));
      is_gap |= slowdown > kPolicy.largest_unconfirmed_slowdown;
    }
  }
  if (slow.empty()) return;
  const std::string doubt = "it takes more results to tell a step from a bad day: ";
  history.add(gap_if(is_gap, "the latest result is slow, but " + doubt + first_few(slow)));
}

}  // namespace

std::string CaseHistory::label() const {
  return std::string(short_name(name())) + (part.empty() ? "" : " on " + part);
}

std::string HistoryChange::label(const Launch& point) const {
  if (point.commit.empty()) return point.file;
  return last_good().commit == last().commit && !point.date.empty() ? point.date : point.commit;
}

std::string_view HistoryChange::status() const {
  if (shift.change < 0) return "improvement";
  return shift.stands ? "stands" : "mended";
}

History history_of(const Timeline& timeline, const ChangeCriteria& criteria) {
  History history{{}, timeline.points.size()};
  std::vector<std::string> names;
  for (const CaseRecord& record : timeline.table.cases) {
    if (times_of(&record, timeline.table).empty()) continue;
    if (!criteria.filter.matches(names.emplace_back(record.name))) continue;
    for (CaseHistory& series : series_of(record, timeline))
      (series.place == nullptr ? history.cases : history.parts).push_back(std::move(series));
  }
  for (const std::string& text : timeline.warnings) history.add(warning(text));
  follow_health(timeline, criteria.filter, history);
  for (const CaseHistory& own : history.health) names.push_back(own.name());
  criteria.check_against(names, history);
  find_lost_cases(timeline, history);
  const std::size_t too_short = std::erase_if(history.cases, [](const CaseHistory& own) {
    return own.points.size() < kPolicy.fewest_results;
  });
  if (too_short > 0 || (history.cases.empty() && history.health.empty())) {
    history.add(gap_if(history.cases.empty(),
                       fmt::format("too few results have {}: each needs {}",
                                   counted(too_short, "case"), kPolicy.fewest_results)));
  }

  fit_all(history.cases, criteria);
  fit_all(history.parts, criteria);
  const auto slow_in_pool = filtered(history.parts, [&](const CaseHistory& own) {
    return timeline.is_pool && own.fit.last_excess > 0;
  });
  weigh_parts(history, timeline.is_pool);
  for (const auto* all : {&history.cases, &history.parts, &history.health}) {
    for (const CaseHistory& own : *all) add_changes(own, timeline, history);
  }
  std::ranges::stable_sort(history.changes, std::greater{}, [](const HistoryChange& change) {
    return std::pair(change.shift.stands, change.shift.change);
  });
  judge_latest(timeline, slow_in_pool, criteria, history);
  return history;
}

}  // namespace assay
