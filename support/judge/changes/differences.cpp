#include "support/judge/changes/differences.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "support/core/statistics.h"

namespace assay {
namespace {

// How far noise can move one launch. Empty if nothing says.
struct LaunchNoise {
  std::optional<double> of_mean;
  std::optional<double> if_confirmed;  // by fastest samples that moved about as far
  double reach = 0;                    // a launch counts as lying at most this far from its median
  bool is_measured = false;
};

// So neither a disturbed launch nor a regression's own scatter hides a change.
double robust_mean(Logs logs, double reach) {
  const double middle = lower_median(logs);
  for (double& log : logs) log = std::clamp(log, middle - reach, middle + reach);
  return reduce(Reduce::mean, logs);
}

PlaceTimes pooled(const std::vector<PlaceTimes>& places) {
  PlaceTimes all;
  for (const PlaceTimes& own : places) all.add(own);
  return all;
}

// The launches of one side at one place should be equal. A fleet with one launch a side shows its
// noise in the places that got faster, since noise goes both ways and a regression does not.
std::vector<Logs> equal_groups(const std::vector<Pairing>& pairings) {
  std::vector<Logs> groups;
  Logs gains;
  for (const Pairing& pairing : pairings) {
    const Logs next = pooled(pairing.next).times;
    for (const Logs* side : {&pairing.base.times, &next}) {
      if (side->size() > 1) groups.push_back(*side);
    }
    const double gain = (pairing.base.times.front() - next.front()) / std::numbers::sqrt2;
    if (gain > 0) gains.insert(gains.end(), {gain, -gain});
  }
  if (groups.empty() && pairings.size() >= kPolicy.fewest_results) groups.push_back(gains);
  return groups;
}

// What the calmer half of the groups show is noise in any of them.
double first_reach(const std::vector<Logs>& groups, double expected) {
  Logs deviations;
  for (const Logs& group : groups) {
    RunningStatistics launches;
    for (const double log : group) launches.add(log);
    deviations.push_back(launches.standard_deviation());
  }
  return kPolicy.stray_deviations *
         std::max(expected, groups.size() < 2 ? 0 : lower_median(deviations));
}

// What the samples inside the launches say: their spread, and the error of their mean.
std::pair<double, double> spread_within(const std::vector<const LaunchTime*>& times) {
  const LaunchTime& widest = *std::ranges::max(times, {}, &LaunchTime::spread);
  return {widest.spread.value_or(0), widest.spread.value_or(0) / std::sqrt(widest.samples)};
}

// The mean difference of one or more pairs of a base and a new place.
Difference difference_of(const std::vector<std::pair<const PlaceTimes*, PlaceTimes>>& pairs,
                         const LaunchNoise& noise, double threshold) {
  Difference mean;
  double best_change = 0;
  double variance = 0;  // as a multiple of one launch's
  for (const auto& [base, next] : pairs) {
    const double before = robust_mean(base->times, noise.reach);
    const double robust = robust_mean(next.times, noise.reach);
    mean.base += before;
    mean.next += std::max(robust, reduce(Reduce::mean, next.times));
    mean.robust += robust - before;
    mean.majority += lower_median(next.times) - before;
    const bool has_bests = !base->bests.empty() && !next.bests.empty();
    best_change += has_bests ? lower_median(next.bests) - lower_median(base->bests) : NAN;
    variance += 1.0 / static_cast<double>(base->times.size()) +
                1.0 / static_cast<double>(next.times.size());
  }
  const auto count = static_cast<double>(pairs.size());
  for (double* sum : {&mean.base, &mean.next, &mean.robust, &mean.majority, &best_change})
    *sum /= count;
  const bool is_confirmed = std::copysign(1.0, mean.robust) * best_change >
                            std::max(std::log1p(threshold), std::abs(mean.robust) * 2 / 3);
  mean.noise = is_confirmed ? noise.if_confirmed : noise.of_mean;
  if (mean.noise) *mean.noise *= std::sqrt(variance) / count;
  return mean;
}

std::size_t places_in(const Pairings& paired) {
  std::size_t count = 0;
  for (const Pairing& pairing : paired.pairings) count += pairing.next.size();
  return count;
}

bool needs_bursts(const Differences::Case& own) {
  std::vector<const LaunchTime*> usual;
  for (auto times : {own.base, own.next}) {
    if (std::ranges::min(times, {}, &LaunchTime::best_ns)->best_ns <= 0) return false;
    std::ranges::sort(times, {}, &LaunchTime::iterations);
    usual.push_back(times[times.size() / 2]);
  }
  return only_bursts_compare(usual);
}

LaunchNoise noise_of(const Differences::Case& own, Level level, std::size_t tests) {
  const auto [noise, number] = own.noises.at(level);
  const double bound = noise->bound(number, tests);
  LaunchNoise found{.reach = noise->scatter(number).reach,
                    .is_measured = noise->scatter(number).freedom > 0};
  if (bound > 0) found.of_mean = found.if_confirmed = bound;
  if (found.is_measured || needs_bursts(own)) return found;

  // Samples of one launch share its luck, so however many there are, their spread remains.
  const auto [old_spread, old_error] = spread_within(own.base);
  auto [spread, error] = spread_within(own.next);
  const double most =
      kPolicy.stray_deviations * std::max(old_spread, kPolicy.noise_of(Spread::steady));
  if (!own.spread && old_spread > 0 && spread > most) error *= most / std::exchange(spread, most);
  spread = std::hypot(old_spread, spread) / std::numbers::sqrt2;
  error = std::hypot(old_error, error) / std::numbers::sqrt2;
  const double multiplier = normal_multiplier(tests);
  if (own.spread) {
    found.of_mean = std::hypot(bound, multiplier * (own.spread == Spread::steady ? error : spread));
  } else if (spread > 0) {
    found.of_mean = found.if_confirmed = std::max({bound, spread, multiplier * error});
  }
  return found;
}

}  // namespace

Differences::Differences(const Observations& base, const Observations& next,
                         const NameFilter& judged)
    : base_(base), next_(next) {
  for (const CaseRecord& before : base.cases) {
    const CaseRecord* after = next.find(before.name);
    Case& own = cases_[&before] = {times_of(&before, base), times_of(after, next)};
    if (own.base.empty() || own.next.empty()) continue;
    if (judged.matches(before.name)) ++tests;
    if (after->is_described)
      own.spread = std::max(before.is_described ? before.spread : after->spread, after->spread);
    const double expected = kPolicy.noise_of(own.spread.value_or(Spread::variable));
    for (const Level level : {Level::jobs, Level::parts}) {
      const std::vector<Logs> groups =
          equal_groups(pair_up(base, before, next, *after, level, needs_bursts(own)).pairings);
      Noise& noise =
          noises_.try_emplace({own.spread, level}, expected, own.spread.has_value()).first->second;
      own.noises[level] = {&noise, noise.add(groups, first_reach(groups, expected))};
    }
  }
  for (auto& [kind, noise] : noises_) noise.fit();
}

CaseDifferences Differences::of(const CaseRecord& before, const CaseRecord& after,
                                double threshold) const {
  const Case& both = cases_.at(&before);
  CaseDifferences found{.bursts = needs_bursts(both)};
  const Pairings jobs = pair_up(base_, before, next_, after, Level::jobs, found.bursts);
  const Pairings parts = pair_up(base_, before, next_, after, Level::parts, found.bursts);

  const auto at_each_place = [&](const Pairings& paired, Level level) {
    const std::size_t all = tests * places_in(paired);
    LaunchNoise noise = noise_of(both, Level::jobs, all);  // parts share their job's luck
    if (const LaunchNoise own = noise_of(both, level, all); own.is_measured) {
      noise = {std::max(noise.of_mean, own.of_mean), std::max(noise.if_confirmed, own.if_confirmed),
               std::max(noise.reach, own.reach)};
    }
    std::vector<Difference> differences;
    for (const Pairing& pairing : paired.pairings) {
      for (const PlaceTimes& own : pairing.next) {
        differences.push_back(difference_of({{&pairing.base, own}}, noise, threshold));
        differences.back().place = own.place;
      }
    }
    return differences;
  };
  if (places_in(jobs) > 1) found.jobs = at_each_place(jobs, Level::jobs);
  if (places_in(parts) > 1) found.parts = at_each_place(parts, Level::parts);

  const LaunchNoise noise = noise_of(both, Level::jobs, tests);
  std::vector<std::pair<const PlaceTimes*, PlaceTimes>> overall;
  for (const Pairing& pairing : jobs.pairings) {
    overall.emplace_back(&pairing.base, pooled(pairing.next));
    if (pairing.is_other_hardware)
      append(found.other_hardware, transformed(pairing.next, &PlaceTimes::place));
  }
  found.overall = difference_of(overall, noise, threshold);
  found.is_noise_measured = noise.is_measured;
  found.lost = parts.lost.empty() && parts.pairings.empty() ? jobs.lost : parts.lost;
  return found;
}

}  // namespace assay
