#include <algorithm>
#include <cmath>
#include <map>

#include "support/core/statistics.h"
#include "support/judge/noise.h"
#include "support/judge/observations.h"

namespace assay {
namespace {

double log_spread(double variation) { return std::sqrt(std::log1p(variation * variation)); }

// The lower median of a first time and the slowest rank's time in each retest.
double with_retests(double first, const Row& row, std::vector<double> Retest::* own) {
  if (!row.groups.empty()) return first;  // only some of the groups were measured again
  std::vector<double> times{first};
  for (const Retest& retest : row.retests) {
    times.resize(std::max(times.size(), 1 + (retest.*own).size()));
    for (std::size_t i = 0; i < (retest.*own).size(); ++i)
      times[i + 1] = std::max(times[i + 1], (retest.*own)[i]);
  }
  return lower_median(times);
}

LaunchTime time_of_repetitions(const std::vector<const Row*>& rows, const Row* deviation) {
  const Row& first = *rows.front();
  Logs logs;
  Logs bests;
  RunningStatistics repetitions;
  for (const Row* row : rows) {
    if (row->time_ns <= 0) return {};
    repetitions.add(logs.emplace_back(std::log(row->time_ns)));
    if (const double best = figure_or_zero(row->counters, "best_time"); best > 0)
      bests.push_back(std::log(best));
  }
  LaunchTime time{.mean_ns = with_retests(std::exp(median(logs)), first, &Retest::times_ns),
                  .statistic = first.statistic};
  if (!bests.empty())
    time.best_ns = with_retests(std::exp(median(bests)), first, &Retest::best_times_ns);

  const double samples = figure_or_zero(first.counters, "samples");
  if (logs.size() > 1) {
    time.spread = repetitions.standard_deviation();
    time.samples = static_cast<double>(logs.size());
  } else if (deviation != nullptr) {
    time.spread = log_spread(deviation->time_ns / first.time_ns);
    time.samples = std::max(1.0, static_cast<double>(first.repetitions));
  } else if (first.counters.contains("sample_cv")) {
    time.spread = log_spread(first.counters.at("sample_cv"));
    time.samples = std::max(2.0, samples);
  }
  // An aggregate's `iterations` counts repetitions, so there the samples stand in.
  const bool by_samples = !first.aggregate.empty() && samples > 0;
  time.iterations = std::max(by_samples ? samples : static_cast<double>(first.iterations), 1.0);
  return time;
}

}  // namespace

LaunchTime launch_time(const CaseRows& rows, Id launch) {
  LaunchTime slowest;
  for (const auto& [device, own] : grouped_by(rows.rows, &Row::device)) {
    const LaunchTime time = time_of_repetitions(own, rows.deviation);
    if (time.mean_ns == 0) return {.launch = launch};
    if (time.mean_ns > slowest.mean_ns) slowest = time;
  }
  slowest.launch = launch;
  return slowest;
}

bool timed_for_different_lengths(const LaunchTime& a, const LaunchTime& b) {
  const double iterations = b.iterations / a.iterations;
  const double duration = iterations * b.mean_ns / a.mean_ns;
  return std::min(iterations, duration) > 2 || std::max(iterations, duration) < 0.5;
}

bool only_bursts_compare(const std::vector<const LaunchTime*>& times) {
  return std::ranges::all_of(times, [](const LaunchTime* time) { return time->best_ns > 0; }) &&
         std::ranges::any_of(times, [&](const LaunchTime* time) {
           return timed_for_different_lengths(*time, *times.back());
         });
}

}  // namespace assay
