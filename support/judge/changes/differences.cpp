#include "support/judge/changes/differences.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "support/core/statistics.h"
#include "support/judge/observations.h"

namespace assay {
namespace {

double mean_of(const Logs& logs) {
  return std::accumulate(logs.begin(), logs.end(), 0.0) / static_cast<double>(logs.size());
}

// So neither a disturbed launch nor a regression's own scatter hides a change.
Logs pulled_in(Logs logs, double reach) {
  const double middle = lower_median(logs);
  for (double& log : logs) log = std::clamp(log, middle - reach, middle + reach);
  return logs;
}

PlaceTimes pooled(const std::vector<PlaceTimes>& places) {
  PlaceTimes all;
  for (const PlaceTimes& own : places) {
    std::ranges::copy(own.times, std::back_inserter(all.times));
    std::ranges::copy(own.bests, std::back_inserter(all.bests));
  }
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

// The mean difference of one or more pairings.
class Estimate {
 public:
  void add(const PlaceTimes& base, const PlaceTimes& next, double reach) {
    const double before = mean_of(pulled_in(base.times, reach));
    const double robust = mean_of(pulled_in(next.times, reach));
    sum_.base += before;
    sum_.next += std::max(robust, mean_of(next.times));
    sum_.robust += robust - before;
    sum_.majority += lower_median(next.times) - before;
    const bool has_bests = !base.bests.empty() && !next.bests.empty();
    best_change_ += has_bests ? lower_median(next.bests) - lower_median(base.bests) : NAN;
    variance_ +=
        1.0 / static_cast<double>(base.times.size()) + 1.0 / static_cast<double>(next.times.size());
    ++count_;
  }

  Difference difference(std::optional<Place> place, const auto& noise, double threshold) const {
    Difference mean{std::move(place), sum_.base / count_, sum_.next / count_, sum_.robust / count_,
                    sum_.majority / count_};
    const double best_change = std::copysign(1.0, mean.robust) * best_change_ / count_;
    const bool is_confirmed =
        best_change > std::max(std::log1p(threshold), std::abs(mean.robust) * 2 / 3);
    mean.noise = is_confirmed ? noise.if_confirmed : noise.of_mean;
    if (mean.noise) *mean.noise *= std::sqrt(variance_) / count_;
    return mean;
  }

 private:
  Difference sum_;
  double best_change_ = 0;
  double variance_ = 0;  // as a multiple of one launch's
  double count_ = 0;
};

std::size_t places_in(const Pairings& paired) {
  std::size_t count = 0;
  for (const Pairing& pairing : paired.pairings) count += pairing.next.size();
  return count;
}

}  // namespace

Differences::Kind Differences::kind_of(const CaseRecord& before, const CaseRecord& after,
                                       Level level) {
  if (!after.is_described) return {std::nullopt, level};
  return {std::max(before.is_described ? before.spread : after.spread, after.spread), level};
}

bool Differences::needs_bursts(const CaseRecord& before, const CaseRecord& after) const {
  std::vector<const LaunchTime*> usual;
  for (auto times : {times_of(&before, base_), times_of(&after, next_)}) {
    if (std::ranges::min(times, {}, &LaunchTime::best_ns)->best_ns <= 0) return false;
    std::ranges::sort(times, {}, &LaunchTime::iterations);
    usual.push_back(times[times.size() / 2]);
  }
  return only_bursts_compare(usual);
}

Differences::Differences(const Observations& base, const Observations& next, std::size_t tests)
    : base_(base), next_(next), tests_(tests) {
  for (const CaseRecord& before : base.cases) {
    const CaseRecord* after = next.find(before.name);
    if (times_of(&before, base).empty() || times_of(after, next).empty()) continue;
    for (const Level level : {Level::jobs, Level::parts}) {
      const Kind kind = kind_of(before, *after, level);
      const double expected = kPolicy.noise_of(kind.first.value_or(Spread::variable));
      std::vector<Logs> groups = equal_groups(
          pair_up(base, before, next, *after, level, needs_bursts(before, *after)).pairings);
      const double reach = first_reach(groups, expected);
      numbers_[{&before, level}] = noises_.try_emplace(kind, expected, kind.first.has_value())
                                       .first->second.add(std::move(groups), reach);
    }
  }
  for (auto& [kind, noise] : noises_) noise.fit();
}

Differences::LaunchNoise Differences::noise_of(const CaseRecord& before, const CaseRecord& after,
                                               Level level, std::size_t tests) const {
  const Kind kind = kind_of(before, after, level);
  const Noise& noise = noises_.at(kind);
  const std::size_t number = numbers_.at({&before, level});
  const double bound = noise.bound(number, tests);
  LaunchNoise found{.reach = noise.scatter(number).reach,
                    .is_measured = noise.scatter(number).freedom > 0};
  if (bound > 0) found.of_mean = found.if_confirmed = bound;
  if (found.is_measured || needs_bursts(before, after)) return found;

  // Samples of one launch share its luck, so however many there are, their spread remains.
  const auto [old_spread, old_error] = spread_within(times_of(&before, base_));
  auto [spread, error] = spread_within(times_of(&after, next_));
  const double most =
      kPolicy.stray_deviations * std::max(old_spread, kPolicy.noise_of(Spread::steady));
  if (!kind.first && old_spread > 0 && spread > most) error *= most / std::exchange(spread, most);
  spread = std::hypot(old_spread, spread) / std::numbers::sqrt2;
  error = std::hypot(old_error, error) / std::numbers::sqrt2;
  const double multiplier = normal_multiplier(tests);
  if (kind.first) {
    found.of_mean = std::hypot(bound, multiplier * (kind.first == Spread::steady ? error : spread));
  } else if (spread > 0) {
    found.of_mean = found.if_confirmed = std::max({bound, spread, multiplier * error});
  }
  return found;
}

CaseDifferences Differences::of(const CaseRecord& before, const CaseRecord& after,
                                double threshold) const {
  CaseDifferences found{.bursts = needs_bursts(before, after)};
  const Pairings jobs = pair_up(base_, before, next_, after, Level::jobs, found.bursts);
  const Pairings parts = pair_up(base_, before, next_, after, Level::parts, found.bursts);

  const auto at_each_place = [&](const Pairings& paired, Level level) {
    const std::size_t tests = tests_ * places_in(paired);
    LaunchNoise noise =
        noise_of(before, after, Level::jobs, tests);  // parts share their job's luck
    if (const LaunchNoise own = noise_of(before, after, level, tests); own.is_measured) {
      noise = {std::max(noise.of_mean, own.of_mean), std::max(noise.if_confirmed, own.if_confirmed),
               std::max(noise.reach, own.reach)};
    }
    std::vector<Difference> differences;
    for (const Pairing& pairing : paired.pairings) {
      for (const PlaceTimes& own : pairing.next) {
        Estimate estimate;
        estimate.add(pairing.base, own, noise.reach);
        differences.push_back(estimate.difference(own.place, noise, threshold));
      }
    }
    return differences;
  };
  if (places_in(jobs) > 1) found.jobs = at_each_place(jobs, Level::jobs);
  if (places_in(parts) > 1) found.parts = at_each_place(parts, Level::parts);

  const LaunchNoise noise = noise_of(before, after, Level::jobs, tests_);
  Estimate overall;
  for (const Pairing& pairing : jobs.pairings) {
    overall.add(pairing.base, pooled(pairing.next), noise.reach);
    for (const PlaceTimes& own : pairing.next) {
      if (pairing.is_other_hardware) found.other_hardware.push_back(own.place);
    }
  }
  found.overall = overall.difference({}, noise, threshold);
  found.is_noise_measured = noise.is_measured;
  found.lost = parts.lost.empty() && parts.pairings.empty() ? jobs.lost : parts.lost;
  return found;
}

}  // namespace assay
