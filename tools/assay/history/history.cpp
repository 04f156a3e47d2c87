#include "tools/assay/history/history.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "support/core/text.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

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

bool has_shift(const CaseHistory& series, const auto& is_wanted) {
  return std::ranges::any_of(series.fit.shifts, is_wanted);
}

// Where hosts take turns, a change that none of them shows by itself is the difference between
// them. And a part is reported only if the whole case has no slowdown to show for it.
void weigh_parts(History& history) {
  std::multimap<std::string_view, const CaseHistory*> on_hosts;
  for (const CaseHistory& part : history.parts) {
    if (part.part != kMedianGpu) on_hosts.emplace(part.name, &part);
  }
  std::set<std::string_view> slower;
  for (CaseHistory& own : history.cases) {
    std::size_t covered = 0;
    bool confirmed = false;
    for (auto [entry, end] = on_hosts.equal_range(own.name); entry != end; ++entry) {
      covered += entry->second->points.size();
      confirmed |= !entry->second->fit.shifts.empty() || entry->second->fit.last_excess > 0;
    }
    if (covered == own.points.size() && !confirmed) own.fit = {.levels = own.fit.levels};
    if (has_shift(own, &Shift::stands)) slower.insert(own.name);
  }
  std::erase_if(history.parts, [&](const CaseHistory& part) {
    return slower.contains(part.name) || !has_shift(part, &Shift::stands);
  });
}

void add_changes(const CaseHistory& own, History& history) {
  for (const Shift& shift : own.fit.shifts) {
    HistoryChange& change = history.changes.emplace_back(HistoryChange{&own, shift});
    change.environment = change.last().environment.changes_since(change.last_good().environment);
    std::erase_if(change.environment,
                  [](const EnvironmentChange& entry) { return entry.key.ends_with("commit"); });
  }
}

// A case that was usually there is lost until it has been absent for a while, and then retired.
void find_lost_cases(const Timeline& timeline, History& history) {
  const HistoryPoint* latest = &timeline.points.back();
  std::vector<std::string> lost;
  std::vector<std::string> retired;
  for (const CaseHistory& own : history.cases) {
    const HistoryPoint* last = own.points.back();
    if (last == latest || latest->failed.contains(own.name)) continue;
    const bool was_usual =
        own.points.size() > 2 && 3 * std::ssize(own.points) > 2 * (last - own.points.front() + 1);
    const bool is_recent = std::cmp_less_equal(latest - last, Timeline::kFewestPoints);
    (was_usual && is_recent ? lost : retired).emplace_back(short_name(own.name));
  }
  if (!lost.empty()) history.incomplete.push_back("the latest result lacks " + first_few(lost));
  if (!retired.empty()) history.warnings.push_back("recent results lack " + first_few(retired));
}

void judge_latest(const Timeline& timeline, const ChangeCriteria& criteria, History& history) {
  const HistoryPoint* latest = &timeline.points.back();
  if (!latest->incomplete.empty())
    history.incomplete.push_back(fmt::format("{} {}", latest->file, latest->incomplete));
  for (const auto& [name, reason] : latest->failed) {
    if (criteria.filter.matches(name))
      history.failures.push_back(fmt::format("{}: {}", short_name(name), reason));
  }
  std::vector<std::string> slow;
  for (const CaseHistory& own : history.cases) {
    if (own.points.back() == latest && own.fit.last_excess > 0) {
      slow.push_back(fmt::format("{} ({})", short_name(own.name),
                                 signed_percent(std::expm1(own.fit.last_excess))));
    }
  }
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
  history.cases = series_of(timeline, criteria, history.parts);
  find_lost_cases(timeline, history);
  const std::size_t too_short = std::erase_if(history.cases, [](const CaseHistory& own) {
    return own.points.size() < Timeline::kFewestPoints;
  });
  if (too_short > 0 || history.cases.empty()) {
    (history.cases.empty() ? history.incomplete : history.warnings)
        .push_back(fmt::format("too few results have {}: each needs {}", counted(too_short, "case"),
                               Timeline::kFewestPoints));
  }
  fit_all(history.cases, criteria);
  fit_all(history.parts, criteria);
  weigh_parts(history);
  for (const auto* series : {&history.cases, &history.parts}) {
    for (const CaseHistory& own : *series) add_changes(own, history);
  }
  std::ranges::stable_sort(history.changes, std::greater{}, [](const HistoryChange& change) {
    return std::pair(change.shift.stands, change.shift.change);
  });
  judge_latest(timeline, criteria, history);
  return history;
}

}  // namespace assay
