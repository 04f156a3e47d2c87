#include "tools/assay/compare/launch_time.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "support/core/statistics.h"

namespace assay {
namespace {

double log_spread(double variation) { return std::sqrt(std::log1p(variation * variation)); }

std::optional<LaunchTime> time_of_repetitions(const CaseRows& rows) {
  std::vector<double> logs;
  std::vector<double> bests;
  RunningStatistics repetitions;
  for (const Row* row : rows.rows) {
    if (row->time_ns <= 0) return std::nullopt;
    logs.push_back(std::log(row->time_ns));
    repetitions.add(logs.back());
    const auto best = row->counters.find("best_time");
    if (best != row->counters.end() && best->second > 0) bests.push_back(std::log(best->second));
  }
  LaunchTime time{median(logs)};
  if (!bests.empty()) time.log_best = median(bests);
  const Row& first = *rows.rows.front();
  const auto variation = first.counters.find("sample_cv");
  const auto samples = first.counters.find("samples");
  if (logs.size() > 1) {
    time.spread = repetitions.standard_deviation();
    time.samples = static_cast<double>(logs.size());
  } else if (rows.deviation != nullptr) {
    time.spread = log_spread(rows.deviation->time_ns / first.time_ns);
    time.samples = static_cast<double>(first.repetitions);
  } else if (variation != first.counters.end()) {
    time.spread = log_spread(variation->second);
    time.samples = samples == first.counters.end() ? 2 : samples->second;
  }
  time.samples = std::max(time.samples, 1.0);
  // An aggregate's `iterations` counts repetitions, so there the samples stand in.
  const bool by_samples = !first.aggregate.empty() && samples != first.counters.end();
  time.log_iterations =
      std::log(std::max(by_samples ? samples->second : static_cast<double>(first.iterations), 1.0));
  return time;
}

}  // namespace

std::optional<LaunchTime> launch_time(const CaseRows& rows) {
  std::map<std::optional<int>, CaseRows> by_device;
  for (const Row* row : rows.rows) by_device[row->device].rows.push_back(row);
  std::optional<LaunchTime> slowest;
  for (auto& [device, own] : by_device) {
    own.deviation = rows.deviation;
    const auto time = time_of_repetitions(own);
    if (!time) return std::nullopt;
    if (!slowest || time->log_time > slowest->log_time) slowest = time;
  }
  return slowest;
}

bool timed_for_different_lengths(const LaunchTime& a, const LaunchTime& b) {
  const double iterations = b.log_iterations - a.log_iterations;
  const double duration = iterations + b.log_time - a.log_time;
  return std::min(iterations, duration) > std::numbers::ln2 ||
         std::max(iterations, duration) < -std::numbers::ln2;
}

bool only_bursts_compare(const std::vector<LaunchTime>& times) {
  const auto has_best = [](const LaunchTime& time) { return time.log_best.has_value(); };
  return std::ranges::all_of(times, has_best) &&
         std::ranges::any_of(times, [&](const LaunchTime& time) {
           return timed_for_different_lengths(time, times.back());
         });
}

std::optional<double> CaseProfile::rate_at(double time_ns) const {
  return rate_unit.empty() ? std::nullopt : std::optional(work / time_ns);
}

CaseProfile profile_of(const Result& result, const Row& row) {
  constexpr double kShortestTransferNs = 50e3;
  const Description description = row.description.value_or(Description{});
  CaseProfile profile;
  if (row.description && !(row.statistic.empty() && result.ranks.empty())) {
    // A short transfer mostly waits for the host.
    const bool waits =
        description.steadiness == Steadiness::variable && row.time_ns < kShortestTransferNs;
    profile.steadiness = waits ? Steadiness::noisy : description.steadiness;
  }
  const std::string_view key = headline_rate(row.counters, description.component);
  if (!key.empty()) {
    profile.rate_unit = metric_named(key).unit;
    profile.work = row.counters.find(key)->second * row.time_ns;
  }
  return profile;
}

double expected_noise(std::optional<Steadiness> steadiness) {
  if (steadiness == Steadiness::steady) return 0.004;
  return steadiness == Steadiness::noisy ? 0.08 : 0.02;
}

}  // namespace assay
