#include "support/harness/measure/tuner.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <thread>

#include <fmt/core.h>

#include "support/harness/measure/clock.h"

namespace assay {
namespace {

constexpr double kBudget = 0.45 * kSecond;
constexpr double kSample = 1 * kMillisecond;
constexpr double kPerCandidate = 4 * kMillisecond;
constexpr double kMostLaunches = 32;
constexpr double kLongestRest = 60 * kMillisecond;
constexpr double kRestPerLoad = 4;

// The fastest of a few short samples, so that each candidate meets a cool GPU.
double launch_time(Workload& workload, const Work& work, Sampler& sampler) {
  sampler.complete([&] { workload.launch(); });
  double spent = sampler.agreed(sampler.time(1));
  double best = spent;
  const double launches = std::clamp(std::floor(kSample / best), 1.0, kMostLaunches);
  for (int samples = 0; samples < 5 && spent < kPerCandidate; ++samples) {
    const double elapsed = sampler.agreed(sampler.time(static_cast<std::uint64_t>(launches)));
    best = std::min(best, elapsed / launches);
    spent += elapsed;
  }
  if (work.needs_rest) rest_after_load(spent + best);
  return best;
}

}  // namespace

void rest_after_load(double nanoseconds) {
  const double rest = std::min(kLongestRest, kRestPerLoad * nanoseconds);
  std::this_thread::sleep_for(std::chrono::duration<double, std::nano>(rest));
}

std::string choose_fastest(Workload& workload, const Work& work, Sampler& sampler) {
  const std::int64_t start = now_ns();
  std::size_t fastest = 0;
  std::size_t tried = 0;
  double best = std::numeric_limits<double>::infinity();
  for (double last = 0; tried < work.candidates && sampler.agreed(ns_since(start) + last) < kBudget;
       ++tried) {
    const std::int64_t began = now_ns();
    workload.choose(tried);
    if (const double time = launch_time(workload, work, sampler); time < best) {
      best = time;
      fastest = tried;
    }
    last = ns_since(began);
  }
  return fmt::format("{} (candidate {}, the fastest of {})", workload.choose(fastest), fastest + 1,
                     tried);
}

}  // namespace assay
