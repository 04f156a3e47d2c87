#include <algorithm>

#include <fmt/core.h>

#include "support/harness/measure/case_run.h"

namespace assay {
namespace {

constexpr double kSoakSample = 10 * kMillisecond;
constexpr double kMostPoints = 1000;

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
  if (auto mismatch = validating ? workload_.validate(true) : std::nullopt) {
    mismatch->text += fmt::format(", after {:.1f} s of load", seconds_in);
    throw WrongData(*mismatch);
  }
  return elapsed / static_cast<double>(launches) / work_.operations_per_launch;
}

Timing CaseRun::soak(double seconds) {
  const double duration = seconds * kSecond;
  const double interval = std::max(duration / kMostPoints, std::min(kSecond, duration / 10));
  sampler_->pace(launch_ns_, kSoakSample);
  rest_before(duration);
  std::vector<Metrics> series;
  RunningStatistics point;
  RunningStatistics second_half;
  const std::int64_t start = now_ns();
  // Ranks that communicate meet after every sample, since no rank's clock may count for the others.
  const auto slice = [&] {
    const std::int64_t began = now_ns();
    do {
      const bool late = ns_since(start) > duration / 2;
      const double each = checked_sample(ns_since(start) / kSecond, late);
      point.add(each);
      if (late) second_half.add(each);
    } while (!work_.communicates && ns_since(began) < std::min(kSlice, interval));
    if (ns_since(start) < interval * static_cast<double>(series.size() + 1)) return;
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
  timing.extras["sustained_time"] = second_half.mean();
  timing.series = std::move(series);
  return timing;
}

}  // namespace assay
