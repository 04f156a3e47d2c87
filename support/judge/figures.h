#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "support/core/results/result.h"

namespace assay {

// The figures of one rank or group in a row, whose own counters are those of the slowest. A time
// that the row does not give is 0.
struct Figures {
  explicit Figures(const Row& whole);
  Figures(const Row& whole, std::size_t rank);
  Figures(const Row& whole, const GroupFigure& group);

  // Any counter of the row, or real_time. A rate follows the times below, if they are changed.
  std::optional<double> counter(std::string_view key) const;

  const Row* row;
  const Metrics* own_counters = nullptr;
  double mean_ns;
  double best_ns;           // the fastest sample
  double sustained_ns = 0;  // once the power limit has taken hold
};

// How long the row was timed for.
double timed_seconds(const Row& row);

}  // namespace assay
