#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "tools/assay/results/inputs.h"

// What compare and history take from one case in one launch.
namespace assay {

// Logarithms make a change a difference, and a spread relative.
struct LaunchTime {
  double log_time = 0;             // the median of the repetitions
  std::optional<double> log_best;  // the fastest sample: a burst
  std::optional<double> spread;    // the standard deviation within the launch
  double samples = 1;              // how many values that spread came from
  double log_iterations = 0;
};

// Empty for a time of zero or less. A log may hold a row for each GPU; as in a run of our own, the
// slowest GPU then sets the time.
std::optional<LaunchTime> launch_time(const CaseRows& rows);

// A GPU under load slows down within a second, so the mean of a short timing is not comparable with
// that of a long one. A slowdown alone changes the iterations or the duration, but not both.
bool timed_for_different_lengths(const LaunchTime& a, const LaunchTime& b);

// True if some were timed for another length than the last, and all have a fastest sample.
bool only_bursts_compare(const std::vector<LaunchTime>& times);

// What a case says about itself.
struct CaseProfile {
  std::optional<Steadiness> steadiness;  // the rows of a stock program do not say
  std::string_view rate_unit;            // empty if the case has only a time
  double work = 0;                       // the rate times the time in ns

  std::optional<double> rate_at(double time_ns) const;
};

CaseProfile profile_of(const Result& result, const Row& row);

// The standard deviation of the log time between launches, before any has been measured.
double expected_noise(std::optional<Steadiness> steadiness);

}  // namespace assay
