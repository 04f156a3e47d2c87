#include "tools/assay/results/uncertainty.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>

namespace assay {
namespace {

double upper_tail(std::size_t tests) {
  constexpr double kFalseAlarms = 0.05;
  return kFalseAlarms / 2 / static_cast<double>(std::max<std::size_t>(tests, 1));
}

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
Weights likelihood(const Variance& variance) {
  Weights fit{};
  for (std::size_t i = 0; i < fit.size(); ++i) {
    fit[i] = -variance.freedom * (log_level(i) + variance.value * std::exp(-2 * log_level(i)) / 2);
  }
  const double best = std::ranges::max(fit);
  for (double& value : fit) value = std::exp(value - best);
  return fit;
}

template <class Weights>
Weights posterior(Weights prior, const Weights& fit) {
  for (std::size_t i = 0; i < prior.size(); ++i) prior[i] *= fit[i];
  return normalised(prior);
}

}  // namespace

double student_multiplier(double degrees_of_freedom, std::size_t tests) {
  return quantile(complement(boost::math::students_t(degrees_of_freedom), upper_tail(tests)));
}

double normal_multiplier(std::size_t tests) {
  return quantile(complement(boost::math::normal(), upper_tail(tests)));
}

NoiseModel::NoiseModel(double expected, const std::vector<Variance>& cases) {
  // The guess counts as one case. Its long tails allow for a case that is unlike all the others.
  for (std::size_t i = 0; i < kLevels; ++i) {
    guess_[i] = 1 / (1 + std::pow(log_level(i) - std::log(expected), 2));
  }
  weights_ = guess_ = normalised(guess_);
  std::vector<Weights> fits;
  for (const Variance& variance : cases) {
    if (variance.freedom > 0) fits.push_back(likelihood<Weights>(variance));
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

double NoiseModel::bound(const Variance& own, std::size_t tests) const {
  // The case's own share is taken out first, or its variance would count twice.
  const auto fit = likelihood<Weights>(own);
  Weights others = posterior(weights_, fit);
  Weights scales{};
  for (std::size_t i = 0; i < kLevels; ++i) {
    others[i] = std::max(weights_[i] - others[i], guess_[i]);
    scales[i] = std::exp(-log_level(i)) / std::numbers::sqrt2;
  }
  const Weights chances = posterior(others, fit);

  // Bisects for the point that the mixture of normal distributions exceeds rarely enough.
  double low = log_level(0);
  double high = log_level(kLevels) + 2;
  while (high - low > 1e-3) {
    const double middle = (low + high) / 2;
    const double point = std::exp(middle);
    double tail = 0;
    for (std::size_t i = 0; i < kLevels; ++i) tail += chances[i] * std::erfc(point * scales[i]) / 2;
    (tail > upper_tail(tests) ? low : high) = middle;
  }
  return std::exp(high);
}

}  // namespace assay
