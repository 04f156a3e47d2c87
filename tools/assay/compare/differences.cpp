#include "tools/assay/compare/differences.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace assay {
namespace {

// A launch counts as lying at most this many of the other side's standard deviations from its own
// side's median. So neither a disturbed launch nor a regression's own scatter hides a change.
constexpr double kStrayLimit = 5;
constexpr double kLeastDeviation = 0.0025;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

bool needs_bursts(const CaseLaunches& base, const CaseLaunches& next) {
  if (!std::ranges::all_of(base.jobs, &PlaceTime::has_best)) return false;
  if (!std::ranges::all_of(next.jobs, &PlaceTime::has_best)) return false;
  const auto usual = [](std::vector<LaunchTime> times) {
    std::ranges::sort(times, {}, &LaunchTime::log_iterations);
    return times[times.size() / 2];
  };
  return timed_for_different_lengths(usual(base.times), usual(next.times));
}

LaunchGroup gather(const std::vector<PlaceTime>& by_place, const std::vector<PlaceId>& ids,
                   const std::vector<Place>& places, bool bursts) {
  LaunchGroup group{&places[ids.front()]};
  for (const PlaceId id : ids) {
    for (const PlaceTime& time : std::ranges::equal_range(by_place, id, {}, &PlaceTime::place)) {
      group.times.push_back(bursts ? time.log_best : time.log_time);
      if (time.has_best) group.bests.push_back(time.log_best);
    }
  }
  return group;
}

std::vector<PlaceId> seen_less_often(const std::vector<PlaceTime>& parts) {
  std::map<PlaceId, std::size_t> launches;
  std::size_t most = 0;
  for (const PlaceTime& part : parts) most = std::max(most, ++launches[part.place]);
  std::vector<PlaceId> places;
  for (const auto& [place, count] : launches) {
    if (count < most) places.push_back(place);
  }
  return places;
}

// What the samples inside the launches say.
struct Within {
  double spread = 0;
  double error = 0;  // of a launch's mean
};

std::optional<Within> within(const std::vector<LaunchTime>& times) {
  std::optional<Within> widest;
  for (const LaunchTime& time : times) {
    if (!time.spread || (widest && *time.spread <= widest->spread)) continue;
    widest = {*time.spread, *time.spread / std::sqrt(time.samples)};
  }
  return widest;
}

std::optional<Within> within(const CaseLaunches& base, const CaseLaunches& next) {
  const auto before = within(base.times);
  const auto after = within(next.times);
  if (!before && !after) return std::nullopt;
  const Within a = before.value_or(Within{});
  Within b = after.value_or(Within{});
  const double limit = kStrayLimit * std::max(a.spread, kLeastDeviation);
  if (before && !next.profile.steadiness && b.spread > limit)
    b = {limit, b.error * limit / b.spread};
  return Within{std::hypot(a.spread, b.spread) / std::numbers::sqrt2,
                std::hypot(a.error, b.error) / std::numbers::sqrt2};
}

LaunchNoise launch_noise(std::optional<Steadiness> steadiness, const Variance& variance,
                         const NoiseModel& model, std::optional<Within> inside, std::size_t tests) {
  const double multiplier = normal_multiplier(tests);
  std::optional<double> measured;
  if (variance.freedom > 0) measured = model.bound(variance, tests);
  if (!steadiness) {
    // Samples of one launch share its luck, so however many there are, their spread remains.
    if (!measured && inside) measured = std::max(inside->spread, multiplier * inside->error);
    return {measured, measured};
  }
  const double declared = expected_noise(steadiness);
  // A busy host disturbs many samples in a row, so their spread does not average out.
  const Within samples = inside.value_or(Within{});
  const double of_mean =
      std::hypot(declared, steadiness == Steadiness::steady ? samples.error : samples.spread);
  if (measured && variance.value > of_mean * of_mean) return {measured, measured};
  // Launches that agree as well as the case promised never leave more doubt than a single one.
  return {std::min(multiplier * of_mean, measured.value_or(kUnbounded)),
          std::min(multiplier * declared, measured.value_or(kUnbounded))};
}

}  // namespace

struct Differences::Samples {
  Kind kind;
  std::vector<Pairing> pairings;
  std::vector<PlaceId> lost;
  bool bursts = false;
  StrayLimits limits;
  Variance variance;
};

// Most cases ran at the same places, so each matching is kept.
const PlaceMatches& Differences::matches(const std::vector<PlaceTime>& base,
                                         const std::vector<PlaceTime>& next) const {
  const auto ids = [](const std::vector<PlaceTime>& by_place) {
    std::vector<PlaceId> distinct;
    for (const PlaceTime& time : by_place) {
      if (distinct.empty() || distinct.back() != time.place) distinct.push_back(time.place);
    }
    return distinct;
  };
  const auto [known, added] = matches_.try_emplace({ids(base), ids(next)});
  if (added) {
    known->second =
        match_places(base_.places(), known->first.first, next_.places(), known->first.second);
  }
  return known->second;
}

Differences::Samples Differences::samples_of(const CaseLaunches& base, const CaseLaunches& next,
                                             Level level) const {
  Samples samples{.kind = {next.profile.steadiness, level}, .bursts = needs_bursts(base, next)};
  std::vector<PlaceTime> before = level == Level::jobs ? base.jobs : base.parts;
  std::vector<PlaceTime> after = level == Level::jobs ? next.jobs : next.parts;
  if (before.empty() || after.empty()) return samples;
  std::ranges::stable_sort(before, {}, &PlaceTime::place);
  std::ranges::stable_sort(after, {}, &PlaceTime::place);
  const PlaceMatches& found = matches(before, after);
  samples.lost = found.lost;
  if (level == Level::parts && base.most_parts < 2 && next.most_parts < 2) return samples;

  for (const PlaceMatch& match : found.matches) {
    // Links differ by design, so no link stands for another.
    if (match.other_hardware && level == Level::parts && next.parts_are_links) continue;
    Pairing& pairing = samples.pairings.emplace_back(
        Pairing{gather(before, match.base, base_.places(), samples.bursts),
                gather(after, match.next, next_.places(), samples.bursts)});
    if (!match.other_hardware) continue;
    for (const PlaceId id : match.next) {
      pairing.members.push_back(gather(after, {id}, next_.places(), samples.bursts));
    }
  }
  return samples;
}

void Differences::limit_strays(Samples& samples) const {
  const auto limit = [&](const Scatter& own, const Scatter& other,
                         LaunchGroup Pairing::* other_side) {
    constexpr double kFreedomToTrust = 3;
    double usual = other.usual;
    if (other.freedom == 0) {
      const bool by_itself = !samples.kind.first && own.freedom >= kFreedomToTrust;
      usual = by_itself ? own.usual : expected_noise(samples.kind.first);
    }
    const double deviation = std::sqrt(variance_of_side(samples.pairings, other_side).value);
    return kStrayLimit * std::max({deviation, usual, kLeastDeviation});
  };
  const auto& [base, next] = scatter_.at(samples.kind);
  samples.limits.base = limit(base, next, &Pairing::next);
  samples.limits.next = limit(next, base, &Pairing::base);
  samples.variance = variance_of(samples.pairings, samples.limits);
}

Differences::Differences(const Launches& base, const Launches& next, std::size_t tests)
    : base_(base), next_(next), tests_(tests) {
  // A fleet's samples are too many to keep for all cases, so each pass gathers them again.
  const auto for_each_case = [&](const auto& use) {
    for (const CaseLaunches& before : base.cases()) {
      const CaseLaunches* after = next.find(before.name);
      if (after == nullptr || before.times.empty() || after->times.empty()) continue;
      for (const Level level : {Level::jobs, Level::parts}) use(samples_of(before, *after, level));
    }
  };
  std::map<Kind, std::pair<std::vector<Variance>, std::vector<Variance>>> by_side;
  for_each_case([&](const Samples& samples) {
    by_side[samples.kind].first.push_back(variance_of_side(samples.pairings, &Pairing::base));
    by_side[samples.kind].second.push_back(variance_of_side(samples.pairings, &Pairing::next));
  });
  const auto scatter_of = [](const std::vector<Variance>& cases) {
    std::vector<double> deviations;
    double freedom = 0;
    for (const Variance& variance : cases) {
      if (variance.freedom > 0) deviations.push_back(std::sqrt(variance.value));
      freedom += variance.freedom;
    }
    return Scatter{deviations.empty() ? 0 : quantile(deviations, 0.75), freedom};
  };
  for (const auto& [kind, sides] : by_side) {
    scatter_[kind] = {scatter_of(sides.first), scatter_of(sides.second)};
  }
  std::map<Kind, std::vector<Variance>> variances;
  for_each_case([&](Samples samples) {
    limit_strays(samples);
    variances[samples.kind].push_back(samples.variance);
  });
  for (const auto& [kind, cases] : variances) {
    models_.try_emplace(kind, expected_noise(kind.first), cases);
  }
}

CaseDifferences Differences::of(const CaseLaunches& base, const CaseLaunches& next,
                                double threshold) const {
  Samples jobs = samples_of(base, next, Level::jobs);
  Samples parts = samples_of(base, next, Level::parts);
  limit_strays(jobs);
  limit_strays(parts);
  const auto noise_of = [&](const Samples& samples, std::size_t tests) {
    return launch_noise(next.profile.steadiness, samples.variance, models_.at(samples.kind),
                        jobs.bursts ? std::nullopt : within(base, next), tests);
  };
  const auto at_each_place = [&](const Samples& samples) {
    const auto estimates = estimates_by_place(samples.pairings, samples.limits);
    const std::size_t tests = tests_ * estimates.size();
    LaunchNoise noise = noise_of(jobs, tests);  // a job's parts all share its luck
    if (&samples != &jobs && samples.variance.freedom > 0) {
      const LaunchNoise own = noise_of(samples, tests);
      noise = {std::max(noise.of_mean, own.of_mean), std::max(noise.confirmed, own.confirmed)};
    }
    std::vector<Difference> differences;
    differences.reserve(estimates.size());
    for (const auto& [place, estimate] : estimates) {
      differences.push_back(estimate.difference(place, noise, threshold));
    }
    return differences;
  };

  CaseDifferences found{.jobs = at_each_place(jobs),
                        .parts = at_each_place(parts),
                        .bursts = jobs.bursts,
                        .noise_measured = jobs.variance.freedom > 0};
  if (found.jobs.size() == 1) found.jobs.clear();
  Estimate overall;
  for (const Pairing& pairing : jobs.pairings) {
    overall.add(Estimate(pairing.base, jobs.limits.base).against(pairing.next, jobs.limits.next));
    for (const LaunchGroup& member : pairing.members) found.other_hardware.push_back(member.place);
  }
  found.overall = overall.difference(nullptr, noise_of(jobs, tests_), threshold);
  // Which links are timed may depend on the order of the hosts, so none counts as lost.
  const bool by_part = !base.parts.empty() && !next.parts.empty() && !next.parts_are_links;
  for (const PlaceId id : (by_part ? parts : jobs).lost) found.lost.push_back(&base_.places()[id]);
  if (by_part && found.lost.empty() &&
      next.fewest_parts < std::min(base.fewest_parts, next.most_parts)) {
    for (const PlaceId id : seen_less_often(next.parts)) found.lost.push_back(&next_.places()[id]);
  }
  return found;
}

}  // namespace assay
