#include "support/judge/noise.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "support/core/lists.h"
#include "support/core/statistics.h"
#include "support/judge/policy.h"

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

// The levels of noise are standard deviations from 0.01% up, each 12% above the last.
double log_level(std::size_t level) {
  return std::log(1e-4) + static_cast<double>(level) * std::log(1.12);
}

template <class Weights>
Weights normalised(Weights weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

// How well each level explains a measured variance: chi-squared, relative to the best level.
template <class Weights>
Weights likelihood(const Scatter& scatter) {
  Weights fit{};
  for (std::size_t i = 0; i < fit.size(); ++i)
    fit[i] = -scatter.freedom * (log_level(i) + scatter.variance * std::exp(-2 * log_level(i)) / 2);
  const double best = std::ranges::max(fit);
  for (double& value : fit) value = std::exp(value - best);
  return fit;
}

template <class Weights>
Weights posterior(Weights prior, const Weights& fit) {
  for (std::size_t i = 0; i < prior.size(); ++i) prior[i] *= fit[i];
  return normalised(prior);
}

Scatter scatter_within(const std::vector<Logs>& groups, const Logs& medians, double reach) {
  Scatter scatter{.reach = reach};
  for (std::size_t i = 0; i < groups.size(); ++i) {
    RunningStatistics near;
    for (const double log : groups[i]) {
      if (std::abs(log - medians[i]) <= reach) near.add(log);
    }
    // Identical times are copies of one launch, and say nothing about noise.
    if (near.standard_deviation() < 1e-12) continue;
    const auto freedom = static_cast<double>(near.count() - 1);
    scatter.freedom += freedom;
    scatter.variance +=
        (std::pow(near.standard_deviation(), 2) - scatter.variance) * freedom / scatter.freedom;
  }
  return scatter;
}

}  // namespace

double lower_median(Logs logs) {
  const auto middle = logs.begin() + (std::ssize(logs) - 1) / 2;
  std::nth_element(logs.begin(), middle, logs.end());
  return *middle;
}

double normal_multiplier(std::size_t tests) { return rarely_exceeded(normal_tail, tests); }

Scatter scatter_of(const std::vector<Logs>& groups, double reach) {
  const Logs medians = transformed(groups, lower_median);
  while (true) {
    const Scatter scatter = scatter_within(groups, medians, reach);
    const double explained = kPolicy.stray_deviations * std::sqrt(scatter.variance);
    if (explained <= reach * 1.01) return scatter;
    reach = explained;
  }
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
  for (std::size_t i = 0; i < cases_.size(); ++i) {
    const double reach = kPolicy.stray_deviations * usual_deviation_;
    if (reach > cases_[i].reach) cases_[i] = scatter_of(groups_[i], reach);
    freedom_ += cases_[i].freedom;
  }
  groups_.clear();
  learn_levels();
}

void Noise::learn_levels() {
  // The guess counts as one case. Its long tails allow for a case that is unlike all the others.
  for (std::size_t i = 0; i < kLevels; ++i)
    guess_[i] = 1 / (1 + std::pow(log_level(i) - std::log(expected_), 2));
  weights_ = guess_ = normalised(guess_);

  std::vector<Weights> fits;
  for (const Scatter& own : cases_) {
    if (own.freedom > 0) fits.push_back(likelihood<Weights>(own));
  }
  constexpr int kRounds = 12;  // of expectation-maximisation; more would only sharpen chance peaks
  for (int round = 0; round < kRounds; ++round) {
    Weights next = guess_;
    for (const Weights& fit : fits) {
      const Weights share = posterior(weights_, fit);
      for (std::size_t i = 0; i < kLevels; ++i) next[i] += share[i];
    }
    weights_ = next;
  }
}

double Noise::bound(std::size_t number, std::size_t tests) const {
  const Scatter& own = cases_.at(number);
  const double multiplier = normal_multiplier(tests);
  if (own.freedom == 0)
    return multiplier * std::max(is_promised_ ? expected_ : 0, usual_deviation_);

  // The case's own share is taken out first, or its variance would count twice.
  const auto fit = likelihood<Weights>(own);
  Weights others = posterior(weights_, fit);
  Weights scales{};
  for (std::size_t i = 0; i < kLevels; ++i) {
    others[i] = std::max(weights_[i] - others[i], guess_[i]);
    scales[i] = std::exp(-log_level(i));
  }
  const Weights chances = posterior(others, fit);
  const auto tail = [&](double point) {
    double sum = 0;
    for (std::size_t i = 0; i < kLevels; ++i) sum += chances[i] * normal_tail(point * scales[i]);
    return sum;
  };
  const double measured = rarely_exceeded(tail, tests);
  // Readings that agree as well as the case promised never leave more doubt than a single one.
  const bool keeps_promise = is_promised_ && own.variance <= expected_ * expected_;
  return keeps_promise ? std::min(measured, multiplier * expected_) : measured;
}

}  // namespace assay
