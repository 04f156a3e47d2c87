#include <algorithm>
#include <cmath>
#include <thread>

#include <fmt/core.h>

#include "support/harness/measure/case_run.h"

namespace assay {
namespace {

constexpr double kSoakSample = 10 * kMillisecond;
constexpr double kMostPoints = 1000;

// Whether a sample fits in the loaded half of the period. If not, it sleeps towards the next. The
// wall clock makes all GPUs of a node, and of a rack, pulse together.
bool await_pulse(double period, double sample, double longest_sleep) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const auto phase =
      static_cast<double>(std::chrono::nanoseconds(now).count() % std::llround(period));
  if (phase + sample / 2 <= period / 2) return true;
  std::this_thread::sleep_for(
      std::chrono::duration<double, std::nano>(std::min(longest_sleep, period - phase)));
  return period - phase <= longest_sleep;
}

}  // namespace

// Drills wait for the second half, to show that the checks go on under load.
double CaseRun::checked_sample(double seconds_in, bool late) {
  const bool validating = context_.options.validate;
  const std::uint64_t launches = sampler_->launches_per_sample();
  if (late) inject_hang_or_crash();
  if (validating) workload_.reset();
  const double elapsed = sampler_->record(launches);
  if (validating && !work_.repeatable) {
    workload_.reset();
    sampler_->complete([&] { workload_.launch_for_check(); });
  }
  if (late) inject_corruption();
  if (auto mismatch = validating ? workload_.find_mismatch_keeping_inputs() : std::nullopt) {
    mismatch->text += fmt::format(", after {:.1f} s of load", seconds_in);
    throw WrongData(*mismatch);
  }
  return elapsed / static_cast<double>(launches) / work_.operations_per_launch;
}

Timing CaseRun::soak(double seconds) {
  const double duration = seconds * kSecond;
  const double interval = std::max(duration / kMostPoints, std::min(kSecond, duration / 10));
  const double period = case_.traits.pulse_seconds * kSecond;
  sampler_->pace(launch_ns_, period > 0 ? std::min(kSoakSample, 0.4 * period) : kSoakSample);
  const double sample = launch_ns_ * static_cast<double>(sampler_->launches_per_sample());
  rest_before(duration);
  std::vector<Metrics> series;
  RunningStatistics point;
  RunningStatistics second_half;
  double next_point = interval;
  const std::int64_t start = now_ns();
  // Ranks that communicate meet after every sample, since no rank's clock may count for the others.
  const auto slice = [&] {
    const std::int64_t began = now_ns();
    do {
      if (period > 0 && !await_pulse(period, sample, kSlice)) continue;
      const bool late = ns_since(start) > duration / 2;
      const double each = checked_sample(ns_since(start) / kSecond, late);
      point.add(each);
      if (late) second_half.add(each);
    } while (!work_.communicates && ns_since(began) < std::min(kSlice, interval));
    if (point.count() == 0 || ns_since(start) < next_point) return;
    next_point = (std::floor(ns_since(start) / interval) + 1) * interval;
    series.push_back(context_.monitor == nullptr ? Metrics{} : context_.monitor->take_interval());
    series.back().insert({{"seconds", ns_since(start) / kSecond}, {"time", point.mean()}});
    point = {};
  };
  sampling([&] {
    while (context_.lockstep.on_any_rank(second_half.count() == 0 || ns_since(start) < duration)) {
      joint_step("timing", slice);
    }
  });
  Timing timing;
  step("timing", [&] { timing = sampler_->take(); });
  timing.extras["burst_time"] = timing.best_ns;
  timing.extras["sustained_time"] = second_half.mean();
  timing.series = std::move(series);
  return timing;
}

}  // namespace assay
