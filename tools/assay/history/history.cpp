#include "tools/assay/history/history.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "support/core/text.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

// Where the length of the timing changed on the way, the fastest samples are the like figures.
std::vector<double> comparable_times(const std::vector<const LaunchTime*>& times) {
  const bool bursts =
      std::ranges::all_of(times,
                          [](const LaunchTime* time) { return time->log_best.has_value(); }) &&
      std::ranges::any_of(times, [&](const LaunchTime* time) {
        return timed_for_different_lengths(*times.front(), *time);
      });
  std::vector<double> logs;
  logs.reserve(times.size());
  for (const LaunchTime* time : times)
    logs.push_back(bursts ? time->log_best.value_or(0) : time->log_time);
  return logs;
}

std::vector<CaseHistory> series_of(const Timeline& timeline, const ChangeCriteria& criteria) {
  std::vector<CaseHistory> cases(timeline.cases.size());
  std::vector<std::vector<const LaunchTime*>> times(cases.size());
  for (const HistoryPoint& point : timeline.points) {
    for (const auto& [place, time] : point.times) {
      cases[place].points.push_back(&point);
      times[place].push_back(&time);
    }
  }
  for (std::size_t i = 0; i < cases.size(); ++i) {
    cases[i].name = timeline.cases[i];
    cases[i].profile = timeline.profiles[i];
    cases[i].log_times = comparable_times(times[i]);
  }
  std::erase_if(cases, [&](const CaseHistory& own) { return !criteria.filter.matches(own.name); });
  return cases;
}

// Cases that are alike in steadiness lend each other their estimates of the noise.
void fit_all(std::vector<CaseHistory>& cases, const ChangeCriteria& criteria) {
  std::map<std::optional<Steadiness>, std::vector<CaseHistory*>> classes;
  std::size_t tests = 0;
  for (CaseHistory& own : cases) {
    classes[own.profile.steadiness].push_back(&own);
    tests += own.log_times.size();
  }
  for (const auto& [steadiness, members] : classes) {
    std::vector<Variance> noises;
    noises.reserve(members.size());
    for (const CaseHistory* own : members) noises.push_back(noise_of_series(own->log_times));
    const NoiseModel model(expected_noise(steadiness), noises);
    for (std::size_t i = 0; i < members.size(); ++i) {
      CaseHistory& own = *members[i];
      own.fit = fit_series(own.log_times, std::sqrt(noises[i].value), model.bound(noises[i], tests),
                           std::log1p(criteria.threshold_for(own.name)));
    }
  }
}

void judge_latest(const Timeline& timeline, const ChangeCriteria& criteria, History& history) {
  const HistoryPoint* latest = &timeline.points.back();
  if (!latest->incomplete.empty())
    history.incomplete.push_back(fmt::format("{} {}", latest->file, latest->incomplete));
  for (const auto& [name, reason] : latest->failed) {
    if (criteria.filter.matches(name))
      history.failures.push_back(fmt::format("{}: {}", short_name(name), reason));
  }
  std::vector<std::string> lost;
  std::vector<std::string> retired;
  std::vector<std::string> slow;
  for (const CaseHistory& own : history.cases) {
    const bool ran_just_before = own.points[own.points.size() - 2] == latest - 2;
    if (own.points.back() != latest && !latest->failed.contains(own.name))
      (ran_just_before ? lost : retired).emplace_back(short_name(own.name));
    if (own.points.back() == latest && own.fit.last_excess > 0) {
      slow.push_back(fmt::format("{} ({})", short_name(own.name),
                                 signed_percent(std::expm1(own.fit.last_excess))));
    }
  }
  if (!lost.empty()) history.incomplete.push_back("the latest result lacks " + first_few(lost));
  if (!retired.empty()) history.warnings.push_back("recent results lack " + first_few(retired));
  if (slow.empty()) return;
  (criteria.strict ? history.incomplete : history.warnings)
      .push_back(
          "the latest result alone is slow, so it takes another to tell a step from a bad "
          "day: " +
          first_few(slow));
}

}  // namespace

const HistoryPoint& HistoryChange::last_good() const {
  return *series->points[shift.is_drift ? shift.earliest : shift.earliest - 1];
}

double HistoryChange::fraction() const { return std::expm1(std::min(shift.change, 100.0)); }

std::string_view HistoryChange::status() const {
  if (shift.change < 0) return "improvement";
  return shift.stands ? "stands" : "mended";
}

ExitCode History::exit_code() const {
  const auto stands = [](const HistoryChange& change) { return change.shift.stands; };
  if (!failures.empty() || std::ranges::any_of(changes, stands)) return ExitCode::bad_verdict;
  return incomplete.empty() ? ExitCode::passed : ExitCode::incomplete;
}

History history_of(const Timeline& timeline, const ChangeCriteria& criteria) {
  History history{.results = timeline.points.size(), .warnings = timeline.warnings};
  std::ranges::move(criteria.check_against(timeline.cases), std::back_inserter(history.warnings));
  history.cases = series_of(timeline, criteria);
  const std::size_t too_short = std::erase_if(history.cases, [](const CaseHistory& own) {
    return own.points.size() < Timeline::kFewestPoints;
  });
  if (too_short > 0 || history.cases.empty()) {
    (history.cases.empty() ? history.incomplete : history.warnings)
        .push_back(fmt::format("too few results have {}: each needs {}", counted(too_short, "case"),
                               Timeline::kFewestPoints));
  }
  fit_all(history.cases, criteria);
  for (const CaseHistory& own : history.cases) {
    for (const Shift& shift : own.fit.shifts) {
      HistoryChange& change = history.changes.emplace_back(HistoryChange{&own, shift});
      change.environment = change.last().environment.changes_since(change.last_good().environment);
      std::erase_if(change.environment,
                    [](const EnvironmentChange& entry) { return entry.key.ends_with("commit"); });
    }
  }
  std::ranges::stable_sort(history.changes, std::greater{}, [](const HistoryChange& change) {
    return std::pair(change.shift.stands, change.shift.change);
  });
  judge_latest(timeline, criteria, history);
  return history;
}

}  // namespace assay
