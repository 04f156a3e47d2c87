#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "support/harness/measure/case_run.h"

namespace assay {
namespace {

constexpr double kBudget = 0.45 * kSecond;
constexpr double kSample = 1 * kMillisecond;
constexpr double kPerCandidate = 4 * kMillisecond;
constexpr double kMostLaunches = 32;
constexpr double kAgreement = 0.005;  // of two samples
constexpr double kHopeless = 1.1;     // times the best candidate's time

}  // namespace

// The fastest of a few short samples, so that each candidate meets a cool GPU.
double CaseRun::time_candidate(double to_beat) {
  sampler_->complete([&] { workload_.launch(); });
  double spent = sampler_->agreed(sampler_->time(1));
  double best = spent;
  const double launches = std::clamp(std::floor(kSample / best), 1.0, kMostLaunches);
  for (int samples = 0; samples < 5 && spent < kPerCandidate; ++samples) {
    const double elapsed = sampler_->agreed(sampler_->time(static_cast<std::uint64_t>(launches)));
    const bool agrees = std::abs(elapsed / launches / best - 1) < kAgreement;
    best = std::min(best, elapsed / launches);
    spent += elapsed;
    if (agrees || best > kHopeless * to_beat) break;
  }
  if (work_.needs_rest) rest_after_load(spent + best);
  return best;
}

// Takes under half a second, unless one launch does not.
std::string CaseRun::choose_candidate() {
  if (work_.candidates == 1) return workload_.choose(0);
  if (context_.options.sanitizer_mode) {
    // A sanitizer gets to see a second candidate, which may be another kernel, but times none.
    workload_.choose(1);
    sampler_->complete([&] { workload_.launch(); });
    return workload_.choose(0);
  }
  const std::int64_t start = now_ns();
  std::size_t fastest = 0;
  std::size_t tried = 0;
  double best = std::numeric_limits<double>::infinity();
  for (double last = 0;
       tried < work_.candidates && sampler_->agreed(ns_since(start) + last) < kBudget; ++tried) {
    const std::int64_t began = now_ns();
    workload_.choose(tried);
    if (const double time = time_candidate(best); time < best) {
      best = time;
      fastest = tried;
    }
    last = ns_since(began);
  }
  return fmt::format("{} (candidate {}, the fastest of {})", workload_.choose(fastest), fastest + 1,
                     tried);
}

}  // namespace assay
