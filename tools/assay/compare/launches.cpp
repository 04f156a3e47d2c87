#include "tools/assay/compare/launches.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "support/core/statistics.h"
#include "support/core/text.h"
#include "tools/assay/results/inputs.h"

namespace assay {
namespace {

double log_spread(double variation) { return std::sqrt(std::log1p(variation * variation)); }

std::optional<LaunchTime> time_of(const CaseRows& rows) {
  std::vector<double> logs;
  RunningStatistics repetitions;
  for (const Row* row : rows.rows) {
    if (row->time_ns <= 0) return std::nullopt;
    logs.push_back(std::log(row->time_ns));
    repetitions.add(logs.back());
  }
  LaunchTime time{median(logs)};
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
  return time;
}

// A log may hold a row for each GPU. As in a run of our own, the slowest GPU sets the time.
std::optional<LaunchTime> slowest_device_time(const CaseRows& rows) {
  std::map<std::optional<int>, CaseRows> by_device;
  for (const Row* row : rows.rows) by_device[row->device].rows.push_back(row);
  std::optional<LaunchTime> slowest;
  for (auto& [device, own] : by_device) {
    own.deviation = rows.deviation;
    const auto time = time_of(own);
    if (!time) return std::nullopt;
    if (!slowest || time->log_time > slowest->log_time) slowest = time;
  }
  return slowest;
}

}  // namespace

CaseLaunches& Launches::entry(const std::string& name) {
  const auto [place, added] = index_.try_emplace(name, cases_.size());
  if (added) cases_.push_back({name});
  return cases_[place->second];
}

const CaseLaunches* Launches::find(const std::string& name) const {
  const auto place = index_.find(name);
  return place == index_.end() ? nullptr : &cases_[place->second];
}

std::string Launches::why_unavailable(const std::string& name) const {
  auto found = unavailable_.find(name);
  for (const std::string_view back_end : split(name, '/')) {
    if (found == unavailable_.end()) found = unavailable_.find(back_end);
  }
  return found == unavailable_.end() ? "" : found->second;
}

void Launches::add(const std::string& file, const Result& result) {
  ++count_;
  environment_.add(result);
  if (!result.complete) incomplete_.push_back(fmt::format("{} {}", file, incompleteness(result)));
  if (result.timings_meaningless) {
    incomplete_.push_back(file + " comes from sanitizer mode, so its times mean nothing");
  }
  if (!result.drill.empty()) {
    warnings_.push_back(fmt::format("{} is a drill (--inject={})", file, result.drill));
  }
  for (const std::string& warning : result.warnings) {
    if (passed_on_.insert(warning).second)
      warnings_.push_back(fmt::format("{}: {}", file, warning));
  }
  for (const CaseRows& rows : rows_by_case(result)) {
    CaseLaunches& launches = entry(rows.rows.front()->run_name);
    if (result.timings_meaningless) {
      launches.untimed = "run in sanitizer mode";
    } else if (const auto time = slowest_device_time(rows)) {
      launches.times.push_back(*time);
    } else {
      launches.untimed = "a time of zero or less";
    }
    for (const Row* row : rows.rows) {
      if (!row->statistic.empty()) launches.statistics.insert(row->statistic);
      for (const Telemetry& telemetry : row->telemetry) {
        launches.throttle.insert(telemetry.throttle.begin(), telemetry.throttle.end());
      }
    }
  }
  for (const Failure& failure : result.failures) {
    const std::string reason = failure.reason.empty() ? "no reason given" : failure.reason;
    entry(failure.name).failure =
        failure.rank ? fmt::format("rank {}: {}", *failure.rank, reason) : reason;
  }
  for (const Skipped& skipped : result.unavailable) unavailable_[skipped.name] = skipped.reason;
}

}  // namespace assay
