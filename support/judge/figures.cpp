#include "support/judge/figures.h"

#include <algorithm>
#include <string>

#include "support/core/statistics.h"
#include "support/judge/conditions.h"
#include "support/judge/policy.h"

namespace assay {
namespace {

double fastest_sample_ns(const Row& row) {
  return row.statistic == statistic::kBest ? row.time_ns
                                           : figure_or_zero(row.counters, "best_time");
}

std::string_view rate_of(const Row& row) {
  return headline_rate(row.counters, row.description.value().component);
}

double sustained_ns_of(const Row& row, std::size_t rank, double mean_ns) {
  const std::string_view rate = rate_of(row);
  const double sustained = figure_or_zero(
      row.counters, rate.starts_with("sustained_") ? rate : "sustained_" + std::string(rate));
  if (sustained <= 0) {
    const bool has_settled = timed_seconds(row) >= kPolicy.settled_seconds;
    return has_settled && row.statistic != statistic::kBest ? mean_ns : 0;
  }
  const double work = figure_or_zero(row.counters, rate) * row.time_ns;
  if (row.rank_times_ns.size() < 2) return work / sustained;

  const auto series = std::ranges::find(row.series, static_cast<int>(rank), &Series::rank);
  RunningStatistics second_half;
  if (series != row.series.end()) {
    for (std::size_t i = series->points.size() / 2; i < series->points.size(); ++i) {
      const double own = figure_or_zero(series->points[i], rate);
      if (own > 0) second_half.add(own);
    }
  }
  if (second_half.count() > 0) return work / second_half.mean();
  return mean_ns >= std::ranges::max(row.rank_times_ns) ? work / sustained : mean_ns;
}

// Release 1.0 kept only the slowest rank's fastest sample. The others' are scaled from it, but do
// not take on its stalls.
double estimated_best_ns(const Row& row, double mean_ns) {
  const double share = fastest_sample_ns(row) / row.time_ns;
  if (share <= 0 || mean_ns >= row.time_ns) return mean_ns * share;
  return mean_ns * std::max(share, 1 - kPolicy.stall_loss);
}

}  // namespace

double timed_seconds(const Row& row) {
  return static_cast<double>(row.iterations) * row.time_ns / 1e9;
}

Figures::Figures(const Row& whole)
    : row(&whole),
      own_counters(whole.rank_counters.size() == 1 ? whole.rank_counters.data() : nullptr),
      mean_ns(whole.time_ns),
      best_ns(fastest_sample_ns(whole)),
      sustained_ns(sustained_ns_of(whole, 0, whole.time_ns)) {}

Figures::Figures(const Row& whole, std::size_t rank)
    : row(&whole),
      own_counters(rank < whole.rank_counters.size() ? &whole.rank_counters[rank] : nullptr),
      mean_ns(whole.rank_times_ns.at(rank)),
      best_ns(rank < whole.rank_best_times_ns.size() ? whole.rank_best_times_ns[rank]
                                                     : estimated_best_ns(whole, mean_ns)),
      sustained_ns(sustained_ns_of(whole, rank, mean_ns)) {}

Figures::Figures(const Row& whole, const GroupFigure& group)
    : row(&whole), mean_ns(group.time_ns), best_ns(group.best_ns) {}

std::optional<double> Figures::counter(std::string_view key) const {
  constexpr std::string_view kBest = "best_";
  if (key == "real_time") return mean_ns;
  if (key == "best_time") return best_ns > 0 ? std::optional(best_ns) : std::nullopt;
  if (key.starts_with(kBest)) {  // of the mean, where a log gives no more
    const auto mean = counter(key.substr(kBest.size()));
    return mean && best_ns > 0 ? *mean * mean_ns / best_ns : mean;
  }
  if (own_counters != nullptr) {
    if (const auto own = own_counters->find(key); own != own_counters->end()) return own->second;
  }
  const auto found = row->counters.find(key);
  if (found == row->counters.end()) return std::nullopt;
  if (key != "peak_pct" && !metric_named(key).unit.ends_with("/s")) return found->second;

  // Every rank does the same work, so rates go inversely with times.
  const double work = figure_or_zero(row->counters, rate_of(*row)) * row->time_ns;
  if (key.starts_with("burst_") && best_ns > 0) return work / best_ns;
  if (key.starts_with("sustained_") && sustained_ns > 0) return work / sustained_ns;
  return found->second * row->time_ns / mean_ns;
}

}  // namespace assay
