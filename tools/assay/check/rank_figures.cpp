#include "tools/assay/check/rank_figures.h"

#include <algorithm>

#include "support/core/statistics.h"

namespace assay {
namespace {

// An H100 settles at its power limit in 1.5 s, so a mean over this long is close to that rate.
constexpr double kSustainedSeconds = 5;

double fastest_sample_ns(const Row& row) {
  return row.statistic == statistic::kBest ? row.time_ns
                                           : figure_or_zero(row.counters, "best_time");
}

}  // namespace

double figure_or_zero(const Metrics& figures, std::string_view key) {
  const auto found = figures.find(key);
  return found == figures.end() ? 0 : found->second;
}

double timed_seconds(const Row& row) {
  return static_cast<double>(row.iterations) * row.time_ns / 1e9;
}

RankFigures::RankFigures(const Row& row)
    : row_(row), mean_ns_(row.time_ns), burst_ns_(fastest_sample_ns(row)) {
  if (row.rank_counters.size() == 1) own_counters_ = &row.rank_counters.front();
}

RankFigures::RankFigures(const Row& row, std::size_t rank)
    : row_(row), rank_(rank), mean_ns_(row.rank_times_ns.at(rank)) {
  const std::size_t ranks = row.rank_times_ns.size();
  if (row.rank_counters.size() == ranks) own_counters_ = &row.rank_counters[rank];
  burst_is_estimate_ = row.rank_best_times_ns.size() != ranks;
  burst_ns_ = burst_is_estimate_ ? fastest_sample_ns(row) * mean_ns_ / row.time_ns
                                 : row.rank_best_times_ns[rank];
}

RankFigures::RankFigures(const Row& row, const GroupFigure& group)
    : row_(row),
      own_counters_(&group.counters),
      mean_ns_(group.time_ns),
      burst_ns_(group.best_ns) {}

double RankFigures::sustained_ns() const {
  const std::string_view rate = headline_rate(row_.counters, row_.description.value().component);
  const bool is_sustained = rate.starts_with("sustained_");
  const std::string key = is_sustained ? std::string(rate) : "sustained_" + std::string(rate);
  const double work = figure_or_zero(row_.counters, rate) * row_.time_ns;
  const double sustained = figure_or_zero(row_.counters, key);
  if (sustained <= 0) {
    const bool is_long = timed_seconds(row_) >= kSustainedSeconds;
    return is_long && row_.statistic != statistic::kBest ? mean_ns_ : 0;
  }
  if (row_.rank_times_ns.size() < 2) return work / sustained;
  const auto series = std::ranges::find(row_.series, static_cast<int>(rank_), &Series::rank);
  RunningStatistics second_half;
  if (series != row_.series.end()) {
    for (std::size_t i = series->points.size() / 2; i < series->points.size(); ++i) {
      const double own = figure_or_zero(series->points[i], rate);
      if (own > 0) second_half.add(own);
    }
  }
  if (second_half.count() > 0) return work / second_half.mean();
  return mean_ns_ >= std::ranges::max(row_.rank_times_ns) ? work / sustained : mean_ns_;
}

std::optional<double> RankFigures::counter(std::string_view key) const {
  if (key == "real_time") return mean_ns_;
  if (key == "best_time") return burst_ns_ > 0 ? std::optional(burst_ns_) : std::nullopt;
  // Of the fastest sample, or of the mean where a log gives no more.
  if (key == "best_GBps" || key == "best_TFLOPS" || key == "best_peak_pct") {
    const auto mean = counter(key.substr(std::string_view("best_").size()));
    return mean && burst_ns_ > 0 ? *mean * mean_ns_ / burst_ns_ : mean;
  }
  if (own_counters_ != nullptr) {
    if (const auto own = own_counters_->find(key); own != own_counters_->end()) return own->second;
  }
  const auto found = row_.counters.find(key);
  if (found == row_.counters.end()) return std::nullopt;
  if (key != "peak_pct" && !metric_named(key).unit.ends_with("/s")) return found->second;

  // Every rank does the same work, so rates go inversely with times.
  if (key.starts_with("burst_") && burst_ns_ > 0 && fastest_sample_ns(row_) > 0) {
    return found->second * fastest_sample_ns(row_) / burst_ns_;
  }
  if (key.starts_with("sustained_") && sustained_ns() > 0) {
    const std::string_view rate = headline_rate(row_.counters, row_.description->component);
    return figure_or_zero(row_.counters, rate) * row_.time_ns / sustained_ns();
  }
  return found->second * row_.time_ns / mean_ns_;
}

}  // namespace assay
