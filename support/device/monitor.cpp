#include "support/device/monitor.h"

#include <utility>

namespace assay {
namespace {

constexpr std::chrono::milliseconds kSamplePeriod(25);
// The counter lags the load, and is slow to read, so short cases never ask for it.
constexpr double kSecondsBeforeEnergy = 0.2;
// A step is seen up to one period late, which over this long is an error of at most 5%.
constexpr double kSecondsOfEnergy = 0.5;

// NVML still names the power cap for a while after the load that met it has ended.
bool is_at_full_clock(const Metrics& gauges, const Metrics& limits) {
  const double most = figure_or_zero(limits, "max_sm_clock_mhz");
  return most > 0 && figure_or_zero(gauges, "sm_clock_mhz") >= 0.98 * most;
}

}  // namespace

void PowerMeter::read(double seconds, double joules) {
  const std::optional<double> previous = std::exchange(counter_, joules);
  if (!previous || joules == *previous) return;
  if (stepped_at_ && joules > *previous) {
    seconds_ += seconds - *stepped_at_;
    joules_ += joules - *previous;
  }
  stepped_at_ = seconds;
}

void PowerMeter::pause() { counter_ = stepped_at_ = std::nullopt; }

std::optional<double> PowerMeter::watts() const {
  return seconds_ < kSecondsOfEnergy ? std::nullopt : std::optional(joules_ / seconds_);
}

void Monitor::Summary::add(const Metrics& sample) {
  for (const auto& [key, value] : sample) {
    Reduced& so_far = metrics[key];
    const Reduce how = metric_named(key).over_time;
    if (++so_far.samples == 1 || how == Reduce::mean) {
      so_far.value += (value - so_far.value) / so_far.samples;
    } else {
      so_far.value = reduce(how, {so_far.value, value});
    }
  }
}

Metrics Monitor::Summary::figures() const {
  Metrics figures;
  for (const auto& [key, reduced] : metrics) figures[key] = reduced.value;
  if (const auto watts = power.watts()) figures["power_w"] = *watts;
  return figures;
}

Monitor::Monitor(std::shared_ptr<const Nvml> nvml, int own_processes)
    : nvml_(std::move(nvml)),
      own_processes_(own_processes),
      limits_(nvml_->limits()),
      counters_(nvml_->counters()),
      thread_([this](const std::stop_token& stop) { watch(stop); }) {}

void Monitor::begin_case(std::int64_t id) {
  const std::lock_guard lock(mutex_);
  current_ = id;
  interval_ = {};
}

void Monitor::set_sampling(bool on) {
  std::unique_lock lock(mutex_);
  sampling_ = on;
  switched_at_ = Clock::now();
  cases_[current_].power.pause();
  interval_.power.pause();
  const bool too_short_for_a_sample = !on && cases_[current_].metrics.empty();
  lock.unlock();
  changed_.notify_all();
  if (too_short_for_a_sample) sample();
}

Metrics Monitor::take_interval() {
  const std::lock_guard lock(mutex_);
  Metrics figures = interval_.figures();
  interval_.metrics.clear();
  if (interval_.power.watts()) interval_.power.restart();
  return figures;
}

Telemetry Monitor::end_case(bool counts_processes) {
  Metrics counts;
  for (const auto& [key, count] : nvml_->counters()) {
    const auto [last, is_new] = counters_.try_emplace(key, count);
    if (!is_new && count >= last->second) counts[key] = count - last->second;
    last->second = count;
  }
  // Counted, because a container's process ids mean nothing to the driver. One that hides even our
  // own processes says nothing about others.
  if (counts_processes) processes_ = nvml_->compute_processes().value_or(-1);
  if (processes_ >= own_processes_) counts["other_processes"] = processes_ - own_processes_;
  const std::lock_guard lock(mutex_);
  Summary& summary = cases_[current_];
  summary.add(counts);
  return {0, summary.figures(), {summary.throttle.begin(), summary.throttle.end()}};
}

void Monitor::forget_case(std::int64_t id) {
  const std::lock_guard lock(mutex_);
  cases_.erase(id);
}

// NVML is asked without the lock, so that the timing thread never waits for it.
void Monitor::sample() {
  std::unique_lock lock(mutex_);
  const Clock::time_point began = switched_at_;
  lock.unlock();
  const auto seconds = [&] { return std::chrono::duration<double>(Clock::now() - began).count(); };
  const auto joules = seconds() < kSecondsBeforeEnergy ? std::nullopt : nvml_->energy_joules();
  const double read_at = seconds();
  Metrics gauges = nvml_->gauges();
  if (gauges.contains("sm_clock_mhz")) gauges["min_sm_clock_mhz"] = gauges["sm_clock_mhz"];
  auto reasons = nvml_->throttle_reasons();
  if (is_at_full_clock(gauges, limits_)) std::erase(reasons, "power_cap");
  lock.lock();
  if (began != switched_at_) return;  // the timed work ended meanwhile
  for (Summary* summary : {&cases_[current_], &interval_}) {
    summary->add(gauges);
    summary->throttle.insert(reasons.begin(), reasons.end());
    if (joules) summary->power.read(read_at, *joules);
  }
}

void Monitor::watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return sampling_; }) && !stop.stop_requested()) {
    if (changed_.wait_for(lock, kSamplePeriod, [this] { return !sampling_; })) continue;
    lock.unlock();
    sample();
    lock.lock();
  }
}

}  // namespace assay
