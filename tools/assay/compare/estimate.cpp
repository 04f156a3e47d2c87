#include "tools/assay/compare/estimate.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "support/core/statistics.h"

namespace assay {
namespace {

using Logs = std::vector<double>;

constexpr std::size_t kPlacesForVariance = 5;

double mean_of(const Logs& logs) {
  return std::accumulate(logs.begin(), logs.end(), 0.0) / static_cast<double>(logs.size());
}

// Disturbances only ever add time, so of two launches the faster is the more credible.
double lower_median(Logs logs) {
  const auto middle = logs.begin() + (std::ssize(logs) - 1) / 2;
  std::nth_element(logs.begin(), middle, logs.end());
  return *middle;
}

Logs pulled_in(Logs logs, double limit) {
  const double middle = lower_median(logs);
  for (double& log : logs) log = std::clamp(log, middle - limit, middle + limit);
  return logs;
}

// Identical times are copies of one launch, and say nothing about noise.
void pool(Variance& variance, const Logs& logs) {
  RunningStatistics launches;
  for (const double log : logs) launches.add(log);
  if (launches.standard_deviation() < 1e-12) return;
  const auto freedom = static_cast<double>(logs.size() - 1);
  variance.freedom += freedom;
  variance.value +=
      (std::pow(launches.standard_deviation(), 2) - variance.value) * freedom / variance.freedom;
}

// A fleet measures its noise with one launch a side: by how much its places' changes disagree. The
// lower quartile of those gaps (Rousseeuw and Croux's Qn) holds even if half of them slowed down.
// Noise also makes some places faster, so beyond `believable` it is no more than they gained.
Variance variance_between_places(const std::vector<Pairing>& pairings, double believable) {
  constexpr std::size_t kMostPartners = 8;
  constexpr double kQuartileToDeviation = 2.219 / std::numbers::sqrt2;
  constexpr double kEfficiency = 0.6;
  if (pairings.size() < kPlacesForVariance) return {};
  Logs changes;
  Logs gaps;
  for (const Pairing& pairing : pairings) {
    const double change = pairing.next.times.front() - pairing.base.times.front();
    for (std::size_t back = 1; back <= std::min(changes.size(), kMostPartners); ++back) {
      gaps.push_back(std::abs(change - changes[changes.size() - back]));
    }
    changes.push_back(change);
  }
  const double deviation = std::min(kQuartileToDeviation * quantile(gaps, 0.25),
                                    std::max(believable, -std::ranges::min(changes)));
  if (deviation < 1e-12) return {};
  return {deviation * deviation, kEfficiency * static_cast<double>(changes.size() - 1)};
}

}  // namespace

Variance variance_of_side(const std::vector<Pairing>& pairings, LaunchGroup Pairing::* side) {
  Variance variance;
  for (const Pairing& pairing : pairings) pool(variance, (pairing.*side).times);
  return variance;
}

Variance variance_of(const std::vector<Pairing>& pairings, const StrayLimits& limits) {
  Variance launches;
  for (const Pairing& pairing : pairings) {
    pool(launches, pulled_in(pairing.base.times, limits.base));
    pool(launches, pulled_in(pairing.next.times, limits.next));
  }
  const Variance places = variance_between_places(pairings, limits.next / 2);
  return places.freedom > launches.freedom ? places : launches;
}

Estimate::Estimate(const LaunchGroup& base, double limit)
    : base_(mean_of(pulled_in(base.times, limit))),
      best_change_(base.bests.empty() ? NAN : -lower_median(base.bests)),
      variance_(1.0 / static_cast<double>(base.times.size())),
      count_(1) {}

Estimate Estimate::against(const LaunchGroup& next, double limit) const {
  Estimate both = *this;
  both.robust_ = mean_of(pulled_in(next.times, limit));
  both.next_ = std::max(both.robust_, mean_of(next.times));
  both.majority_ = lower_median(next.times);
  both.best_change_ += next.bests.empty() ? NAN : lower_median(next.bests);
  both.variance_ += 1.0 / static_cast<double>(next.times.size());
  return both;
}

void Estimate::add(const Estimate& other) {
  base_ += other.base_;
  next_ += other.next_;
  robust_ += other.robust_;
  majority_ += other.majority_;
  best_change_ += other.best_change_;
  variance_ += other.variance_;
  count_ += other.count_;
}

Difference Estimate::difference(const Place* place, const LaunchNoise& noise,
                                double threshold) const {
  Difference mean{place, base_ / count_, next_ / count_, (robust_ - base_) / count_,
                  (majority_ - base_) / count_};
  const double best_change = std::copysign(1.0, mean.robust) * best_change_ / count_;
  const bool confirmed =
      best_change > std::max(std::log1p(threshold), std::abs(mean.robust) * 2 / 3);
  mean.noise = confirmed ? noise.confirmed : noise.of_mean;
  if (mean.noise) *mean.noise *= std::sqrt(variance_) / count_;
  return mean;
}

std::vector<std::pair<const Place*, Estimate>> estimates_by_place(
    const std::vector<Pairing>& pairings, const StrayLimits& limits) {
  std::vector<std::pair<const Place*, Estimate>> estimates;
  for (const Pairing& pairing : pairings) {
    const Estimate base(pairing.base, limits.base);
    if (pairing.members.empty()) {
      estimates.emplace_back(pairing.next.place, base.against(pairing.next, limits.next));
    }
    for (const LaunchGroup& member : pairing.members) {
      estimates.emplace_back(member.place, base.against(member, limits.next));
    }
  }
  return estimates;
}

}  // namespace assay
