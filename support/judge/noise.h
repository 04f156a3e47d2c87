#pragma once

// The one test of speed, and the one estimate of noise. Both work on logarithms of times, which
// make a ratio a difference and a spread relative.

#include <algorithm>
#include <cstddef>
#include <valarray>
#include <vector>

#include "support/judge/observations.h"

namespace assay {

// How much longer something took than its reference, and how much longer it may take.
struct Excess {
  double value = 0;
  double floor = 0;  // the least that matters
  double noise = 0;  // the most that chance explains

  double margin() const { return std::max(floor, noise); }
  double overshoot() const { return value - margin(); }
  bool is_slow() const { return overshoot() > kRounding; }

  static constexpr double kRounding = 1e-6;  // must not decide a change of exactly the threshold
};

using Logs = std::vector<double>;

// Disturbances only ever add time, so of two middle values the smaller is the more credible.
double lower_median(Logs logs);

// How many standard deviations chance exceeds, in any of so many tests, once in twenty times.
double normal_multiplier(std::size_t tests);

// How far readings that should be equal lie apart.
struct Scatter {
  double variance = 0;
  double freedom = 0;  // degrees of freedom; 0 if nothing was measured
  double reach = 0;    // readings further than this from their group's median were left out
};

// Starts with the readings within `reach` of their group's median, and reaches further for as long
// as their scatter explains the next. So a slow group beyond a gap never passes for noise.
Scatter scatter_of(const std::vector<Logs>& groups, double reach);

// The noise of some cases of a kind. Two readings say little about one case, but forty cases say
// which levels of noise this hardware has. So it learns how common each level is (empirical Bayes),
// and weighs a case's own scatter against that. For a single case that is near Student's interval.
class Noise {
 public:
  // `expected` is a standard deviation: a first guess, or if `is_promised`, what the cases declare.
  Noise(double expected, bool is_promised) : expected_(expected), is_promised_(is_promised) {}

  // Returns the case's number. Add all cases, and then fit.
  std::size_t add(std::vector<Logs> groups, double reach);
  void fit();

  const Scatter& scatter(std::size_t number) const { return cases_.at(number); }
  double freedom() const { return freedom_; }  // of all the cases

  // How far noise moves one reading of that case, at most, in any of so many tests.
  double bound(std::size_t number, std::size_t tests) const;

 private:
  double expected_;
  bool is_promised_;
  std::vector<std::vector<Logs>> groups_;  // by case, until the fit
  std::vector<Scatter> cases_;
  double freedom_ = 0;
  double usual_deviation_ = 0;     // the upper quartile of the cases'
  std::valarray<double> weights_;  // the guess, plus each case's share in each level
};

// What time to expect, going by like hardware: the median, unless a faster minority shows that most
// are slow. Times within `margin` are alike.
double usual_among(Logs times, double margin);

// Where the GPUs of one host may differ by design, a few slow ones are a fault and many are not.
double usual_unless_many_are_slow(Logs times);

struct PathTime {
  const Participant* from;
  const Participant* to;
  double time;
};

// For each path inside one host without a switch. Sound pairs may differ tenfold there.
Logs usual_inside_a_host(const std::vector<PathTime>& paths, Wiring wiring, bool is_directed);

}  // namespace assay
