#include "support/device/monitor.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

namespace assay {

bool is_clear_of_power_cap(const Metrics& gauges, const Metrics& limits) {
  const auto share = [&](const char* gauge, const char* limit) {
    const bool known = gauges.contains(gauge) && limits.contains(limit);
    return known ? gauges.at(gauge) / limits.at(limit) : std::nan("");
  };
  const double clock = share("sm_clock_mhz", "max_sm_clock_mhz");
  return clock >= 1 || (clock >= 0.98 && share("power_w", "power_limit_w") < 0.5);
}

void Monitor::Summary::add(const Metrics& sample, const std::vector<std::string>& reasons) {
  for (const auto& [key, value] : sample) {
    gauges[key].add(value);
    highest[key] = std::max(highest[key], value);
  }
  throttle.insert(reasons.begin(), reasons.end());
}

// An idle PCIe link drops to a slower state, so the best one seen says what it can do.
Metrics Monitor::Summary::figures() const {
  Metrics figures;
  for (const auto& [key, values] : gauges) {
    const bool by_highest = key == "temperature_c" || key.starts_with("pcie_");
    figures[key] = by_highest ? highest.at(key) : values.mean();
    if (key == "sm_clock_mhz") figures["min_sm_clock_mhz"] = values.minimum();
  }
  return figures;
}

Monitor::Monitor(std::unique_ptr<Nvml> nvml, int own_processes)
    : nvml_(std::move(nvml)),
      own_processes_(own_processes),
      limits_(nvml_->limits()),
      thread_([this] { watch(); }) {}

Monitor::~Monitor() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Monitor::begin_case() {
  counters_at_start_ = nvml_->counters();
  const std::lock_guard lock(mutex_);
  ++case_number_;
  case_ = {};
  interval_ = {};
}

void Monitor::set_sampling(bool on) {
  std::unique_lock lock(mutex_);
  sampling_ = on;
  const bool too_short_for_a_sample = !on && case_.gauges.empty();
  lock.unlock();
  changed_.notify_all();
  if (too_short_for_a_sample) sample();
}

Metrics Monitor::take_interval() {
  const std::lock_guard lock(mutex_);
  return std::exchange(interval_, {}).figures();
}

Telemetry Monitor::end_case() {
  Telemetry telemetry;
  {
    const std::lock_guard lock(mutex_);
    telemetry.figures = case_.figures();
    telemetry.throttle.assign(case_.throttle.begin(), case_.throttle.end());
  }
  for (const auto& [key, count] : nvml_->counters()) {
    const auto start = counters_at_start_.find(key);
    if (start != counters_at_start_.end() && count >= start->second) {
      telemetry.figures[key] = count - start->second;
    }
  }
  // Counted, because a container's process ids mean nothing to the driver. One that hides even our
  // own processes says nothing about others.
  if (const auto all = nvml_->compute_processes(); all && *all >= own_processes_) {
    telemetry.figures["other_processes"] = *all - own_processes_;
  }
  return telemetry;
}

void Monitor::sample() {
  std::unique_lock lock(mutex_);
  const unsigned case_number = case_number_;
  lock.unlock();
  const Metrics gauges = nvml_->gauges();
  auto reasons = nvml_->throttle_reasons();
  if (is_clear_of_power_cap(gauges, limits_)) std::erase(reasons, "power_cap");
  lock.lock();
  if (case_number != case_number_) return;
  case_.add(gauges, reasons);
  interval_.add(gauges, reasons);
}

void Monitor::watch() {
  constexpr std::chrono::milliseconds kPeriod(25);
  std::unique_lock lock(mutex_);
  while (!closing_) {
    changed_.wait(lock, [this] { return sampling_ || closing_; });
    if (changed_.wait_for(lock, kPeriod, [this] { return !sampling_ || closing_; })) continue;
    lock.unlock();
    sample();
    lock.lock();
  }
}

}  // namespace assay
