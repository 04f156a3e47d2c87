#include "tools/assay/compare/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "support/core/text.h"
#include "tools/assay/compare/differences.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

using Verdict = CaseChange::Verdict;

// So that rounding does not decide a change of exactly the threshold.
constexpr double kRounding = 1e-12;

bool timed(const CaseLaunches* launches) { return launches != nullptr && !launches->times.empty(); }

std::string listed(const std::set<std::string>& words, std::string_view separator) {
  return join({words.begin(), words.end()}, separator);
}

double as_fraction(double log_difference) {
  constexpr double kLargestLog = 100;  // keeps absurd inputs finite
  return std::expm1(std::min(log_difference, kLargestLog));
}

double change_of(const Difference& difference) {
  return as_fraction(difference.next - difference.base);
}

Verdict verdict_of(const Difference& difference, double threshold) {
  const double change = change_of(difference);
  if (std::abs(change) <= threshold + kRounding) return Verdict::same;
  const double noise = difference.noise.value_or(0);
  if (change < 0) return -difference.robust > noise ? Verdict::improvement : Verdict::inconclusive;
  const bool certain = difference.robust > std::max(noise, std::log1p(threshold)) &&
                       as_fraction(difference.majority) > threshold / 2;
  return certain ? Verdict::regression : Verdict::inconclusive;
}

// Those that got slower and have this verdict, the worst first.
std::vector<Difference> slower_with(Verdict verdict, std::vector<Difference> differences,
                                    double threshold) {
  std::erase_if(differences, [&](const Difference& difference) {
    return change_of(difference) <= 0 || verdict_of(difference, threshold) != verdict;
  });
  std::ranges::stable_sort(differences, std::greater{}, change_of);
  return differences;
}

void add_note(CaseChange& change, const std::string& note) {
  if (!note.empty()) change.note += (change.note.empty() ? "" : "; ") + note;
}

// The figure of all places together, unless that would hide or understate what happened at some.
Difference most_telling(const CaseDifferences& found, CaseChange& change) {
  const Verdict overall = verdict_of(found.overall, change.threshold);
  for (const Verdict verdict : {Verdict::regression, Verdict::inconclusive}) {
    for (const auto* places : {&found.parts, &found.jobs}) {
      const std::vector<Difference> slower = slower_with(verdict, *places, change.threshold);
      if (slower.empty()) continue;
      const bool everywhere = std::ranges::all_of(*places, [&](const Difference& difference) {
        return change_of(difference) > change.threshold;
      });
      std::vector<const Place*> names;
      for (const Difference& difference : slower) {
        const Place& place = *names.emplace_back(difference.place);
        if (verdict != Verdict::regression) continue;
        change.slower.push_back({place.label, place.host, place.device, change_of(difference)});
      }
      if (everywhere && overall <= verdict) return found.overall;
      add_note(change, "on " + place_names(names));
      return overall < verdict ? found.overall : slower.front();
    }
  }
  return found.overall;
}

// Why the case was not measured as often, or in as many places, as it should have been; or "".
std::string losses(const Launches& base_side, const CaseLaunches& base, const Launches& next_side,
                   const CaseLaunches& next) {
  const std::size_t base_expected = base_side.launches_expected(base);
  const std::size_t next_expected = next_side.launches_expected(next);
  const auto text = [&](const Launches& side, const CaseLaunches& launches, const char* word) {
    const std::string reason = side.why_unavailable(launches.name);
    return fmt::format("only in {} of {} {} launches{}", launches.launches.size(),
                       std::max(side.launches_expected(launches), launches.launches.size() + 1),
                       word, reason.empty() ? "" : ": " + reason);
  };
  if (next.launches.size() * base_expected < base.launches.size() * next_expected ||
      next_side.came_and_went(next)) {
    return text(next_side, next, "new");
  }
  if (!next.untimed.empty() && base.untimed.empty())
    return "some new launches have " + next.untimed;
  return base_side.came_and_went(base) ? text(base_side, base, "base") : "";
}

double typical_ns(const CaseLaunches& launches) {
  RunningStatistics logs;
  for (const LaunchTime& time : launches.times) logs.add(time.log_time);
  return std::exp(logs.mean());
}

class Judge {
 public:
  Judge(const Launches& base, const Launches& next, const ChangeCriteria& criteria,
        std::size_t tests)
      : base_(base), next_(next), criteria_(criteria), differences_(base, next, tests) {}

  CaseChange judge(const std::string& name);
  void add_remarks(Comparison& comparison) const;

 private:
  void judge_times(const CaseLaunches& base, const CaseLaunches& next, CaseChange& change);

  const Launches& base_;
  const Launches& next_;
  const ChangeCriteria& criteria_;
  Differences differences_;
  std::set<const Place*> other_hardware_;
  std::size_t measured_ = 0;  // cases whose noise was measured
  std::size_t assumed_ = 0;
};

void Judge::judge_times(const CaseLaunches& base, const CaseLaunches& next, CaseChange& change) {
  const CaseDifferences found = differences_.of(base, next, change.threshold);
  const Difference shown = most_telling(found, change);
  change.verdict = verdict_of(shown, change.threshold);
  change.base_ns = std::exp(shown.base);
  change.new_ns = std::exp(shown.next);
  change.change = change_of(shown);
  if (shown.noise) change.uncertainty = as_fraction(*shown.noise);
  change.bursts = found.bursts;
  other_hardware_.insert(found.other_hardware.begin(), found.other_hardware.end());
  ++(found.noise_measured ? measured_ : assumed_);

  if (change.verdict == Verdict::inconclusive && *change.change > shown.noise.value_or(0) &&
      shown.majority <= std::log1p(change.threshold) && next.times.size() > 1) {
    add_note(change, "slow in some launches only");
  }
  if (change.verdict != Verdict::same && base.throttle != next.throttle) {
    add_note(change, next.throttle.empty() ? "was throttled: " + listed(base.throttle, ", ")
                                           : "throttled: " + listed(next.throttle, ", "));
  }
  if (!base.failure.empty()) add_note(change, "failed in a launch of the base: " + base.failure);
  const std::string lost = losses(base_, base, next_, next);
  add_note(change, lost);
  if (!found.lost.empty())
    add_note(change, "a new launch has no result from " + place_names(found.lost));
  if (!lost.empty() || !found.lost.empty()) {
    change.verdict = std::min(change.verdict, Verdict::missing);
  }
}

CaseChange Judge::judge(const std::string& name) {
  const CaseLaunches* base = base_.find(name);
  const CaseLaunches* next = next_.find(name);
  CaseChange change{.name = name, .threshold = criteria_.threshold_for(name)};
  if (timed(base)) change.base_ns = typical_ns(*base);
  if (timed(next)) change.new_ns = typical_ns(*next);
  if (next == nullptr) {
    change.verdict = Verdict::missing;
    change.note = next_.why_unavailable(name);
  } else if (!next->failure.empty()) {
    change.verdict = Verdict::failed;
    change.note = next->failure;
  } else if (base == nullptr) {
    change.verdict = Verdict::added;
  } else if (timed(base) && timed(next)) {
    judge_times(*base, *next, change);
  } else if (!base->failure.empty()) {
    change.verdict = Verdict::added;
    change.note = "failed in the base: " + base->failure;
  } else {
    change.verdict = timed(base) ? Verdict::missing : Verdict::inconclusive;
    change.note = timed(next) ? base->untimed : next->untimed;
  }
  if (timed(base)) {
    change.base_launches = base->times.size();
    change.base_rate = base->profile.rate_at(*change.base_ns);
    change.rate_unit = base->profile.rate_unit;
  }
  if (timed(next)) {
    change.new_launches = next->times.size();
    change.new_rate = next->profile.rate_at(*change.new_ns);
    if (change.rate_unit != next->profile.rate_unit) change.base_rate.reset();
    change.rate_unit = next->profile.rate_unit;
  }
  return change;
}

void Judge::add_remarks(Comparison& comparison) const {
  std::vector<std::string> doubtful;
  for (const CaseChange& change : comparison.cases) {
    if (change.verdict != Verdict::inconclusive) continue;
    const double limit = criteria_.strict ? 0 : kLargestUnconfirmedSlowdown;
    if (change.change ? *change.change <= limit : !criteria_.strict) continue;
    doubtful.push_back(fmt::format("{} ({})", short_name(change.name),
                                   change.change ? signed_percent(*change.change) : change.note));
  }
  if (!doubtful.empty()) {
    comparison.incomplete.push_back("more launches are needed to rule out a slowdown of " +
                                    first_few(doubtful));
  }
  if (!other_hardware_.empty()) {
    comparison.warnings.push_back(fmt::format(
        "the base ran on other hardware than {}, so a change there may be the hardware's",
        place_names({other_hardware_.begin(), other_hardware_.end()})));
  }
  if (const auto bursts = std::ranges::count(comparison.cases, true, &CaseChange::bursts)) {
    comparison.warnings.push_back(fmt::format(
        "the sides were timed for different lengths in {}, so their fastest samples are compared",
        counted(static_cast<std::size_t>(bursts), "case")));
  }
  if (assumed_ > measured_) {
    comparison.advice =
        "The noise between launches was not measured, so each case's own steadiness and spread "
        "stand in for it. More launches would show smaller changes: give a folder of five a side.";
  } else if (comparison.count(Verdict::inconclusive) > 0) {
    comparison.advice =
        "An inconclusive change is beyond the threshold but within the noise. More launches, or "
        "fewer cases, would narrow the uncertainty.";
  }
}

std::vector<std::string> statistic_warnings(const Launches& base, const Launches& next) {
  std::map<std::pair<std::string, std::string>, std::size_t> cases;
  for (const CaseLaunches& before : base.cases()) {
    const CaseLaunches* after = next.find(before.name);
    if (after == nullptr || before.statistics.empty() || after->statistics.empty()) continue;
    if (before.statistics == after->statistics && before.statistics.size() == 1) continue;
    ++cases[{listed(before.statistics, "' and '"), listed(after->statistics, "' and '")}];
  }
  std::vector<std::string> warnings;
  warnings.reserve(cases.size());
  for (const auto& [statistics, count] : cases) {
    warnings.push_back(
        fmt::format("the statistic differs in {}: the base time is '{}' and the new time is '{}'",
                    counted(count, "case"), statistics.first, statistics.second));
  }
  return warnings;
}

// The cases that pass the filter: those of the base, then the new ones.
std::vector<std::string> chosen_cases(const Launches& base, const Launches& next,
                                      const ChangeCriteria& criteria,
                                      std::vector<std::string>& warnings) {
  std::vector<std::string> names;
  for (const CaseLaunches& before : base.cases()) names.push_back(before.name);
  for (const CaseLaunches& after : next.cases()) {
    if (base.find(after.name) == nullptr) names.push_back(after.name);
    if (!after.failure.empty() && !criteria.filter.matches(after.name)) {
      warnings.push_back(fmt::format("{} is outside the filter, but failed: {}",
                                     short_name(after.name), after.failure));
    }
  }
  std::ranges::copy(criteria.check_against(names), std::back_inserter(warnings));
  std::erase_if(names, [&](const std::string& name) { return !criteria.filter.matches(name); });
  return names;
}

std::string only_commit(const Launches& side) {
  return side.commits().size() == 1 ? *side.commits().begin() : "";
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array kNames{"failed",      "regression", "missing", "inconclusive",
                              "improvement", "new",        "same"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::size_t Comparison::count(Verdict wanted) const {
  return static_cast<std::size_t>(std::ranges::count(cases, wanted, &CaseChange::verdict));
}

ExitCode Comparison::exit_code() const {
  if (count(Verdict::regression) + count(Verdict::failed) > 0) return ExitCode::bad_verdict;
  if (count(Verdict::missing) > 0 || !incomplete.empty()) return ExitCode::incomplete;
  return ExitCode::passed;
}

std::string_view Comparison::verdict() const { return verdict_word(exit_code()); }

std::string_view verdict_word(ExitCode code) {
  if (code == ExitCode::passed) return "passed";
  return code == ExitCode::bad_verdict ? "failed" : "incomplete";
}

Comparison compare(const Launches& base, const Launches& next, const ChangeCriteria& criteria) {
  Comparison comparison{criteria.threshold, base.count(), next.count(), only_commit(base),
                        only_commit(next)};
  comparison.environment_changes = next.environment().changes_since(base.environment());
  comparison.warnings = statistic_warnings(base, next);
  for (const Launches* side : {&base, &next}) {
    std::ranges::copy(side->incomplete(), std::back_inserter(comparison.incomplete));
    std::ranges::copy(side->warnings(), std::back_inserter(comparison.warnings));
  }
  const std::vector<std::string> names = chosen_cases(base, next, criteria, comparison.warnings);
  const auto tests = static_cast<std::size_t>(std::ranges::count_if(
      names, [&](const auto& name) { return timed(base.find(name)) && timed(next.find(name)); }));
  if (tests == 0) comparison.incomplete.emplace_back("the two sides have no timed case in common");
  Judge judge(base, next, criteria, tests);
  for (const std::string& name : names) comparison.cases.push_back(judge.judge(name));
  judge.add_remarks(comparison);
  return comparison;
}

}  // namespace assay
