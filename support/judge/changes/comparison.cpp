#include "support/judge/changes/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/statistics.h"
#include "support/core/text.h"
#include "support/judge/changes/differences.h"

namespace assay {
namespace {

double change_of(const Difference& difference) {
  return as_fraction(difference.next - difference.base);
}

Outcome outcome_of(const Difference& difference, double threshold) {
  const double change = change_of(difference);
  if (std::abs(change) <= threshold + Excess::kRounding) return Outcome::same;
  const double noise = difference.noise.value_or(0);
  if (change < 0) return -difference.robust > noise ? Outcome::improvement : Outcome::inconclusive;
  const bool is_certain = Excess{difference.robust, std::log1p(threshold), noise}.is_slow() &&
                          as_fraction(difference.majority) > threshold / 2;
  return is_certain ? Outcome::regression : Outcome::inconclusive;
}

void add_note(CaseChange& change, const std::string& note) {
  change.note = joined({change.note, note}, "; ");
}

// The figure of all places together, unless that would hide or understate what happened at some.
Difference most_telling(const CaseDifferences& found, CaseChange& change) {
  const Outcome overall = outcome_of(found.overall, change.threshold);
  const auto is_beyond = [&](const Difference& any) { return change_of(any) > change.threshold; };
  for (const Outcome outcome : {Outcome::regression, Outcome::inconclusive}) {
    for (const auto* places : {&found.parts, &found.jobs}) {
      std::vector<Difference> slower = filtered(*places, [&](const Difference& any) {
        return is_beyond(any) && outcome_of(any, change.threshold) == outcome;
      });
      if (slower.empty()) continue;
      std::ranges::stable_sort(slower, std::greater{}, change_of);
      for (const Difference& any : slower) {
        if (outcome == Outcome::regression) change.slower.push_back({any.place, change_of(any)});
      }
      if (std::ranges::all_of(*places, is_beyond) && overall <= outcome) return found.overall;
      add_note(change, "on " + place_names(transformed(slower, &Difference::place)));
      return overall < outcome ? found.overall : slower.front();
    }
  }
  return found.overall;
}

// One side of the comparison.
class Side {
 public:
  // A folder may hold a file for each family, so only launches with cases in common are a suite.
  explicit Side(const Observations& all) : table(all), suites_(all.launches.size()) {
    std::iota(suites_.begin(), suites_.end(), 0);
    for (const CaseRecord& record : table.cases) {
      const std::set<Id> own = launches_with(record);
      for (const Id launch : own) {
        const Id suite = suites_[launch];
        const Id first = suites_[*own.begin()];
        if (suite != first) std::ranges::replace(suites_, suite, first);
      }
    }
  }

  // Null unless it ran or failed here.
  const CaseRecord* find(const std::string& name) const {
    const CaseRecord* record = table.find(name);
    return record == nullptr || launches_with(*record).empty() ? nullptr : record;
  }

  // Of the launches that should have run the case, how many did.
  std::pair<std::size_t, std::size_t> attendance(const CaseRecord& record) const {
    const std::set<Id> own = launches_with(record);
    std::set<Id> hosts;
    for (const Id launch : own) hosts.insert(table.job_of(launch).slot);
    std::size_t expected = 0;
    for (Id launch = 0; launch < suites_.size(); ++launch) {
      const bool came_and_went = !own.contains(launch) &&
                                 hosts.contains(table.job_of(launch).slot) &&
                                 !why_unavailable(record.name, launch).empty();
      expected += suites_[launch] == suites_[*own.begin()] || came_and_went ? 1 : 0;
    }
    return {own.size(), expected};
  }

  std::string why_unavailable(const std::string& name, Id launch = kNoId) const {
    if (const CaseRecord* record = table.find(name)) {
      for (const Lapse& lapse : record->lapses) {
        if (!lapse.is_failure() && lapse.is_in(launch)) return lapse.reason;
      }
    }
    for (Id own = 0; own < suites_.size(); ++own) {
      if (launch != kNoId && launch != own) continue;
      for (const Skipped& back_end : table.launches[own].absent_back_ends) {
        if (std::ranges::count(split(name, '/'), back_end.name) > 0) return back_end.reason;
      }
    }
    return {};
  }

  // Why a launch that ran the case has no time to compare, or "".
  std::string why_untimed(const CaseRecord& record) const {
    for (const LaunchTime& time : record.times) {
      if (!table.launches[time.launch].is_timed) return "run in sanitizer mode";
      if (time.mean_ns == 0) return "a time of zero or less";
    }
    return {};
  }

  std::string throttling(const CaseRecord& record) const {
    Events events = 0;
    for (const Id cohort : record.cohorts) {
      for (const Observation& own : table.cohorts[cohort].observations)
        events |= own.conditions.events;
    }
    return throttle_reasons(events);
  }

  std::string only_commit() const {
    std::vector<std::string> commits = distinct(table.launches, &Launch::commit);
    std::erase(commits, "");
    return commits.size() == 1 ? *commits.begin() : "";
  }

  const Observations& table;

 private:
  static std::set<Id> launches_with(const CaseRecord& record) {
    std::set<Id> launches;
    for (const LaunchTime& time : record.times) launches.insert(time.launch);
    for (const Lapse& lapse : record.lapses) {
      if (lapse.is_failure()) launches.insert(lapse.launch);
    }
    return launches;
  }

  std::vector<Id> suites_;  // by launch
};

// Why the case was not measured as often as it should have been, or "".
std::string losses(const Side& base, const CaseRecord& before, const Side& next,
                   const CaseRecord& after) {
  const auto [base_ran, base_expected] = base.attendance(before);
  const auto [next_ran, next_expected] = next.attendance(after);
  const std::string base_reason = base.why_unavailable(before.name);
  const std::string next_reason = next.why_unavailable(after.name);
  if ((next_ran < next_expected && !next_reason.empty()) ||
      next_ran * base_expected < base_ran * next_expected)
    return joined(
        {fmt::format("only in {} of {} new launches", next_ran, next_expected), next_reason}, ": ");
  if (!next.why_untimed(after).empty() && base.why_untimed(before).empty())
    return "some new launches have " + next.why_untimed(after);
  if (base_ran >= base_expected || base_reason.empty()) return {};
  return fmt::format("only in {} of {} base launches: {}", base_ran, base_expected, base_reason);
}

class Judge {
 public:
  Judge(const Side& base, const Side& next, const ChangeCriteria& criteria)
      : base_(base), next_(next), criteria_(criteria) {}

  CaseChange judge(const std::string& name) {
    const CaseRecord* before = base_.find(name);
    const CaseRecord* after = next_.find(name);
    const auto base_times = times_of(before, base_.table);
    const auto new_times = times_of(after, next_.table);
    CaseChange change{.name = name,
                      .base_ns = typical_ns(base_times),
                      .new_ns = typical_ns(new_times),
                      .base_launches = base_times.size(),
                      .new_launches = new_times.size(),
                      .threshold = criteria_.threshold_for(name)};
    const std::string failed_before = failure_of(before, base_.table);
    if (after == nullptr) {
      change.outcome = Outcome::missing;
      change.note = next_.why_unavailable(name);
    } else if (const std::string failure = failure_of(after, next_.table); !failure.empty()) {
      change.outcome = Outcome::failed;
      change.note = failure;
    } else if (change.base_ns && change.new_ns) {
      judge_times(*before, *after, change);
      if (!failed_before.empty())
        add_note(change, "failed in a launch of the base: " + failed_before);
      const std::string was = joined(distinct(base_times, &LaunchTime::statistic), "' and '");
      const std::string now = joined(distinct(new_times, &LaunchTime::statistic), "' and '");
      const bool is_mixed = was != now || was.find('\'') != std::string::npos;
      if (is_mixed && !was.empty() && !now.empty()) ++statistics_[{was, now}];
    } else if (before == nullptr || !failed_before.empty()) {
      change.outcome = Outcome::added;
      if (before != nullptr) change.note = "failed in the base: " + failed_before;
    } else {
      change.outcome = change.base_ns ? Outcome::missing : Outcome::inconclusive;
      change.note = change.new_ns ? base_.why_untimed(*before) : next_.why_untimed(*after);
    }
    add_rates(before, after, change);
    return change;
  }

  void add_findings(Comparison& comparison) const {
    if (differences_.tests == 0) comparison.add(gap("the two sides have no timed case in common"));
    for (const auto& [statistics, count] : statistics_) {
      comparison.add(warning(
          fmt::format("the statistic differs in {}: the base time is '{}' and the new time is '{}'",
                      counted(count, "case"), statistics.first, statistics.second)));
    }
    add_launch_findings(base_.table, comparison);
    add_launch_findings(next_.table, comparison);
    std::vector<std::string> doubtful;
    for (const CaseChange& change : comparison.cases) {
      if (change.outcome < Outcome::missing) comparison.add({.name = change.name});
      if (change.outcome == Outcome::missing)
        comparison.add({.severity = Severity::gap, .name = change.name});
      const double limit = criteria_.strict ? 0 : kPolicy.largest_unconfirmed_slowdown;
      if (change.outcome != Outcome::inconclusive ||
          (change.change ? *change.change <= limit : !criteria_.strict))
        continue;
      doubtful.push_back(fmt::format("{} ({})", short_name(change.name),
                                     change.change ? signed_percent(*change.change) : change.note));
    }
    const char* remedy = "more launches are needed to rule out a slowdown of ";
    if (!doubtful.empty()) comparison.add(gap(remedy + first_few(doubtful)));
    if (!other_hardware_.empty()) {
      comparison.add(warning(fmt::format(
          "the base ran on other hardware than {}, so a change there may be the hardware's",
          place_names(other_hardware_))));
    }
    if (const auto bursts = std::ranges::count(comparison.cases, true, &CaseChange::bursts)) {
      comparison.add(warning(fmt::format(
          "the sides were timed for different lengths in {}, so their fastest samples are compared",
          counted(static_cast<std::size_t>(bursts), "case"))));
    }
    if (assumed_ > measured_) {
      comparison.advice =
          "The noise between launches was not measured, so each case's own steadiness and spread "
          "stand in for it. More launches would show smaller changes: give a folder of five a "
          "side.";
    } else if (comparison.count(Outcome::inconclusive) > 0) {
      comparison.advice =
          "An inconclusive change is beyond the threshold but within the noise. More launches, or "
          "fewer cases, would narrow the uncertainty.";
    }
  }

 private:
  static std::optional<double> typical_ns(const std::vector<const LaunchTime*>& times) {
    RunningStatistics logs;
    for (const LaunchTime* time : times) logs.add(std::log(time->mean_ns));
    return times.empty() ? std::nullopt : std::optional(std::exp(logs.mean()));
  }

  static void add_rates(const CaseRecord* before, const CaseRecord* after, CaseChange& change) {
    const CaseRecord* shown = change.new_ns ? after : before;
    if (shown == nullptr || shown->counter.empty()) return;
    change.rate_unit = metric_named(shown->counter).unit;
    if (change.new_ns) change.new_rate = after->work / *change.new_ns;
    if (change.base_ns && metric_named(before->counter).unit == change.rate_unit)
      change.base_rate = before->work / *change.base_ns;
  }

  void judge_times(const CaseRecord& before, const CaseRecord& after, CaseChange& change) {
    const CaseDifferences found = differences_.of(before, after, change.threshold);
    const Difference shown = most_telling(found, change);
    change.outcome = outcome_of(shown, change.threshold);
    change.base_ns = std::exp(shown.base);
    change.new_ns = std::exp(shown.next);
    change.change = change_of(shown);
    if (shown.noise) change.uncertainty = as_fraction(*shown.noise);
    change.bursts = found.bursts;
    if (found.other_hardware.size() > other_hardware_.size())
      other_hardware_ = found.other_hardware;
    ++(found.is_noise_measured ? measured_ : assumed_);

    if (change.outcome == Outcome::inconclusive && *change.change > shown.noise.value_or(0) &&
        shown.majority <= std::log1p(change.threshold) && change.new_launches > 1)
      add_note(change, "slow in some launches only");
    const std::string was = base_.throttling(before);
    const std::string now = next_.throttling(after);
    if (change.outcome != Outcome::same && now != was)
      add_note(change, now.empty() ? "was throttled: " + was : "throttled: " + now);
    const std::string lost = losses(base_, before, next_, after);
    add_note(change, lost);
    if (!found.lost.empty())
      add_note(change, "a new launch has no result from " + place_names(found.lost));
    if (!lost.empty() || !found.lost.empty())
      change.outcome = std::min(change.outcome, Outcome::missing);
  }

  const Side& base_;
  const Side& next_;
  const ChangeCriteria& criteria_;
  Differences differences_{base_.table, next_.table, criteria_.filter};
  std::vector<Place> other_hardware_;
  std::map<std::pair<std::string, std::string>, std::size_t> statistics_;  // that differ, by side
  std::size_t measured_ = 0;  // cases whose noise was measured
  std::size_t assumed_ = 0;
};

// The cases that pass the filter: those of the base, then the new ones.
std::vector<std::string> chosen_cases(const Side& base, const Side& next,
                                      const ChangeCriteria& criteria, Findings& findings) {
  std::vector<std::string> names;
  for (const CaseRecord& before : base.table.cases) {
    if (base.find(before.name) != nullptr) names.push_back(before.name);
  }
  for (const CaseRecord& after : next.table.cases) {
    if (next.find(after.name) != nullptr && base.find(after.name) == nullptr)
      names.push_back(after.name);
    const std::string failure = failure_of(&after, next.table);
    if (failure.empty() || criteria.filter.matches(after.name)) continue;
    findings.add(warning(
        fmt::format("{} is outside the filter, but failed: {}", short_name(after.name), failure)));
  }
  criteria.check_against(names, findings);
  std::erase_if(names, [&](const std::string& name) { return !criteria.filter.matches(name); });
  return names;
}

}  // namespace

Comparison compare(const Observations& base_table, const Observations& next_table,
                   const ChangeCriteria& criteria) {
  const Side base(base_table);
  const Side next(next_table);
  Comparison comparison{
      {}, criteria.threshold, base_table.launches.size(), next_table.launches.size()};
  comparison.base_commit = base.only_commit();
  comparison.new_commit = next.only_commit();
  Judge judge(base, next, criteria);
  for (const std::string& name : chosen_cases(base, next, criteria, comparison))
    comparison.cases.push_back(judge.judge(name));
  judge.add_findings(comparison);
  return comparison;
}

Comparison compare(const Launches& base, const Launches& next, const ChangeCriteria& criteria) {
  Comparison comparison = compare(base.table, next.table, criteria);
  comparison.environment_changes = next.environment.changes_since(base.environment);
  comparison.has_environments = base.environment.is_recorded() && next.environment.is_recorded();
  return comparison;
}

}  // namespace assay
