#include "support/judge/noise.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "support/core/statistics.h"

namespace assay {
namespace {

// The point that a distribution exceeds rarely enough for so many tests (Bonferroni), by bisection.
double rarely_exceeded(const auto& upper_tail, std::size_t tests) {
  const double rate =
      kPolicy.false_alarm_rate / 2 / static_cast<double>(std::max<std::size_t>(tests, 1));
  double low = -10;
  double high = 4;
  while (high - low > 1e-3) {
    const double middle = (low + high) / 2;
    (upper_tail(std::exp(middle)) > rate ? low : high) = middle;
  }
  return std::exp(high);
}

double normal_tail(double deviations) { return std::erfc(deviations / std::numbers::sqrt2) / 2; }

using Weights = std::valarray<double>;  // one for each level of noise

// The levels are standard deviations from 0.01% up, each 12% above the last.
Weights log_levels() {
  Weights steps(96);
  std::iota(std::begin(steps), std::end(steps), 0.0);
  return std::log(1e-4) + steps * std::log(1.12);
}

Weights normalised(const Weights& weights) { return weights / weights.sum(); }

// The guess counts as one case. Its long tails allow for a case that is unlike all the others.
Weights guess_around(double expected) {
  return normalised(1.0 / (1.0 + std::pow(log_levels() - std::log(expected), 2.0)));
}

// How well each level explains a measured variance: chi-squared, relative to the best level.
Weights likelihood(const Scatter& scatter) {
  const Weights levels = log_levels();
  const Weights fit =
      -scatter.freedom * (levels + scatter.variance * std::exp(-2.0 * levels) / 2.0);
  return std::exp(fit - fit.max());
}

}  // namespace

double lower_median(Logs logs) {
  const auto middle = logs.begin() + (std::ssize(logs) - 1) / 2;
  std::nth_element(logs.begin(), middle, logs.end());
  return *middle;
}

double normal_multiplier(std::size_t tests) { return rarely_exceeded(normal_tail, tests); }

Scatter scatter_of(const std::vector<Logs>& groups, double reach) {
  Scatter scatter{.reach = reach};
  for (const Logs& group : groups) {
    const double middle = lower_median(group);
    RunningStatistics near;
    for (const double log : group) {
      if (std::abs(log - middle) <= reach) near.add(log);
    }
    // Identical times are copies of one launch, and say nothing about noise.
    if (near.standard_deviation() < 1e-12) continue;
    const auto freedom = static_cast<double>(near.count() - 1);
    scatter.freedom += freedom;
    scatter.variance +=
        (std::pow(near.standard_deviation(), 2) - scatter.variance) * freedom / scatter.freedom;
  }
  const double explained = kPolicy.stray_deviations * std::sqrt(scatter.variance);
  return explained > reach * 1.01 ? scatter_of(groups, explained) : scatter;
}

std::size_t Noise::add(std::vector<Logs> groups, double reach) {
  std::erase_if(groups, [](const Logs& group) { return group.size() < 2; });
  cases_.push_back(scatter_of(groups, reach));
  groups_.push_back(std::move(groups));
  return cases_.size() - 1;
}

void Noise::fit() {
  std::vector<double> deviations;
  for (const Scatter& own : cases_) {
    if (own.freedom > 0) deviations.push_back(std::sqrt(own.variance));
  }
  if (deviations.empty()) return;
  // What the other cases show is no stray in this one either.
  usual_deviation_ = quantile(deviations, 0.75);
  std::vector<Weights> fits;
  for (std::size_t i = 0; i < cases_.size(); ++i) {
    const double reach = kPolicy.stray_deviations * usual_deviation_;
    if (reach > cases_[i].reach) cases_[i] = scatter_of(groups_[i], reach);
    freedom_ += cases_[i].freedom;
    if (cases_[i].freedom > 0) fits.push_back(likelihood(cases_[i]));
  }
  groups_.clear();

  weights_ = guess_around(expected_);
  constexpr int kRounds = 12;  // of expectation-maximisation; more would only sharpen chance peaks
  for (int round = 0; round < kRounds; ++round) {
    const Weights last = std::exchange(weights_, guess_around(expected_));
    for (const Weights& fit : fits) weights_ += normalised(last * fit);
  }
}

double Noise::bound(std::size_t number, std::size_t tests) const {
  const Scatter& own = cases_.at(number);
  const double multiplier = normal_multiplier(tests);
  if (own.freedom == 0)
    return multiplier * std::max(is_promised_ ? expected_ : 0, usual_deviation_);

  // The case's own share is taken out first, or its variance would count twice.
  const Weights fit = likelihood(own);
  const Weights guess = guess_around(expected_);
  Weights others = weights_ - normalised(weights_ * fit);
  for (std::size_t i = 0; i < others.size(); ++i) others[i] = std::max(others[i], guess[i]);
  const Weights chances = normalised(others * fit);
  const Weights scales = std::exp(-log_levels());
  const auto tail = [&](double point) {
    return Weights(chances * Weights(point * scales).apply(normal_tail)).sum();
  };
  const double measured = rarely_exceeded(tail, tests);
  // Readings that agree as well as the case promised never leave more doubt than a single one.
  const bool keeps_promise = is_promised_ && own.variance <= expected_ * expected_;
  return keeps_promise ? std::min(measured, multiplier * expected_) : measured;
}

}  // namespace assay
