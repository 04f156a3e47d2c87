#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "support/core/results/result.h"

namespace assay {

// The value under a key, or 0.
double figure_or_zero(const Metrics& figures, std::string_view key);

// One rank's own figures in a row, whose counters are those of the slowest rank. A time that the
// row does not give is 0.
class RankFigures {
 public:
  explicit RankFigures(const Row& row);  // of the row as a whole
  RankFigures(const Row& row, std::size_t rank);
  RankFigures(const Row& row, const GroupFigure& group);

  double mean_ns() const { return mean_ns_; }
  double burst_ns() const { return burst_ns_; }  // the fastest sample
  double sustained_ns() const;                   // once the power limit has taken hold

  // Release 1.0 kept only the slowest rank's fastest sample, so the others' are scaled from it.
  bool burst_is_estimate() const { return burst_is_estimate_; }

  // Any counter of the row, or real_time.
  std::optional<double> counter(std::string_view key) const;

 private:
  const Row& row_;
  std::size_t rank_ = 0;
  const Metrics* own_counters_ = nullptr;
  double mean_ns_;
  double burst_ns_;
  bool burst_is_estimate_ = false;
};

// How long the row was timed for.
double timed_seconds(const Row& row);

}  // namespace assay
