#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/core/results/description.h"

// The one table of what Assay measures: each number's unit, which way is better, and how several
// of them reduce to one.
//
//   const Metric& metric = metric_named("temperature_c");
//   const double hottest = reduce(metric.over_time, {61, 74, 70});  // 74
namespace assay {

// Values by key. What was not measured is absent, never zero.
using Metrics = std::map<std::string, double, std::less<>>;

double figure_or(const Metrics& figures, std::string_view key, double otherwise);
inline double figure_or_zero(const Metrics& figures, std::string_view key) {
  return figure_or(figures, key, 0);
}

enum class Better { higher, lower, neither };

enum class Reduce {
  mean,
  minimum,
  maximum,
  sum,
  slowest,  // of times: the maximum, or over ranks with --rank_time=mean the mean
};

struct Metric {
  std::string_view key;
  std::string_view unit;
  Better better = Better::neither;
  Reduce over_time = Reduce::mean;
  Reduce over_ranks = Reduce::mean;
};

// A key that the table lacks gets an empty key and unit, and reduces by the mean.
const Metric& metric_named(std::string_view key);

// `values` is not empty.
double reduce(Reduce how, const std::vector<double>& values);

// The key of the rate that stands for a row, and that peak_pct refers to. Empty for a plain time.
std::string_view headline_rate(const Metrics& counters, Component component);

}  // namespace assay
