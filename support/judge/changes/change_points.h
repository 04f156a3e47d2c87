#pragma once

// Steps and drift in a series of log times.

#include <cstddef>
#include <vector>

#include "support/judge/noise.h"

namespace assay {

// Its noise is that of the differences between neighbours, which a step or a slope hardly disturbs.
// Returns its number there.
std::size_t add_series(const Logs& values, Noise& noise);

struct Shift {
  bool is_drift = false;
  std::size_t first = 0;  // the first point after a step, or where a drift begins to show
  // A step may lie anywhere from `earliest` to `last`. A drift goes on until `last`.
  std::size_t earliest = 0;
  std::size_t last = 0;
  double change = 0;    // in the logarithm
  bool stands = false;  // a slowdown that has lasted longer than the series' earlier excursions
};

struct SeriesFit {
  std::vector<double> levels;  // for each point
  std::vector<Shift> shifts;   // larger than the threshold, without those that may yet be spikes
  double last_excess = 0;  // of the last point over the usual level, if that is beyond the noise
};

// `bound` is how far noise moves one point at most, and `threshold` a difference of logarithms.
// It needs three values or more.
SeriesFit fit_series(const std::vector<double>& values, double deviation, double bound,
                     double threshold);

}  // namespace assay
