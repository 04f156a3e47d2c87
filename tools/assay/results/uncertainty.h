#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace assay {

// How many standard errors wide an interval must be on each side, so that `tests` of them all hold
// their true values 19 times in 20 (Bonferroni).
double student_multiplier(double degrees_of_freedom, std::size_t tests);
double normal_multiplier(std::size_t tests);

// The variance of one case's log time between launches.
struct Variance {
  double value = 0;
  double freedom = 0;  // degrees of freedom; 0 if nothing was measured
};

// Two launches say little about one case's noise, but forty cases say which levels of noise this
// machine has. The model learns how common each level is (empirical Bayes), and weighs a case's own
// variance against that. With a single case it comes close to Student's interval.
class NoiseModel {
 public:
  // `expected` is a weak first guess at the standard deviation.
  NoiseModel(double expected, const std::vector<Variance>& cases);

  // The multiplier times the standard deviation, for one of the cases that the model was given.
  double bound(const Variance& own, std::size_t tests) const;

 private:
  static constexpr std::size_t kLevels = 96;
  using Weights = std::array<double, kLevels>;

  Weights guess_{};
  Weights weights_{};  // the guess, plus each case's share in each level
};

}  // namespace assay
