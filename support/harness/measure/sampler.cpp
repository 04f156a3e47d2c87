#include "support/harness/measure/sampler.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "support/comm/communicator.h"
#include "support/harness/measure/clock.h"

namespace assay {
namespace {

constexpr double kDeepestHeldQueue = 64;  // well short of where a launch blocks
constexpr double kMostOnHost = 1 << 16;
constexpr std::size_t kMostSingles = 1 << 23;

}  // namespace

Sampler::Sampler(Workload& workload, const Work& work, Communicator& communicator,
                 Watchdog& watchdog, SamplerOptions options)
    : workload_(workload),
      work_(work),
      communicator_(communicator),
      watchdog_(watchdog),
      options_(std::move(options)),
      timer_(work.timed_on == nullptr ? nullptr : work.timed_on->main_stream().make_timer()) {}

double Sampler::agreed(double own) {
  if (!work_.communicates) return own;
  const auto waiting = watchdog_.waiting();
  return communicator_.maximum({own}).front();
}

double Sampler::time(std::uint64_t launches) {
  const auto waiting = watchdog_.waiting(work_.communicates);
  if (work_.communicates && (!work_.keeps_step || !in_step_)) communicator_.barrier();
  in_step_ = true;
  const auto queue_all = [&] {
    for (std::uint64_t i = 0; i < launches; ++i) workload_.launch();
  };
  double elapsed = work_.timed_on == nullptr
                       ? time_on_host(launches)
                       : time_on_gpu(queue_all, options_.may_hold_stream && work_.can_hold_stream);
  if (options_.doubled) {
    spin_for(elapsed);
    elapsed *= 2;
  }
  watchdog_.note_progress();
  return elapsed;
}

void Sampler::complete(const std::function<void()>& launch) {
  const auto waiting = watchdog_.waiting(work_.communicates);
  if (work_.timed_on == nullptr) {
    launch();
    workload_.await_launches();
  } else {
    time_on_gpu(launch, false);
  }
  watchdog_.note_progress();
}

double Sampler::time_on_gpu(const std::function<void()>& work, bool hold) {
  timer_->queue(work, hold && !hold_timed_out());
  for (;;) {
    if (const auto elapsed = timer_->elapsed_ns()) return *elapsed;
    workload_.poll();
  }
}

double Sampler::time_on_host(std::uint64_t launches) {
  const std::uint64_t between_reads = work_.barrier_after_each ? 1 : launches;
  double elapsed = 0;
  for (std::uint64_t done = 0; done < launches; done += between_reads) {
    const std::int64_t start = now_ns();
    for (std::uint64_t i = 0; i < between_reads; ++i) workload_.launch();
    workload_.await_launches();
    elapsed += ns_since(start);
    if (work_.barrier_after_each) communicator_.barrier();
  }
  return elapsed;
}

void Sampler::pace(double launch_ns, double sample_ns) {
  double most = work_.timed_on == nullptr ? kMostOnHost : kDeepestHeldQueue;
  if (work_.launches_per_sample > 0) {
    most = static_cast<double>(work_.launches_per_sample);
    sample_ns = kSecond;  // fewer only where the watchdog would see no progress for long
  }
  if (options_.single_calls) most = 1;
  launches_per_sample_ =
      static_cast<std::uint64_t>(std::clamp(std::ceil(sample_ns / launch_ns), 1.0, most));
}

double Sampler::record(std::uint64_t launches) {
  const double before = total_ns_;
  in_step_ = false;
  const std::uint64_t samples = (launches - 1) / launches_per_sample_ + 1;
  for (std::uint64_t i = 0; i < samples; ++i) {
    const std::uint64_t size = launches / samples + (i < launches % samples ? 1 : 0);
    const double elapsed = time(size);
    if (!std::isfinite(elapsed) || elapsed < 0) {
      throw std::runtime_error(fmt::format("the clock gave {} ns", elapsed));
    }
    total_ns_ += elapsed;
    launches_ += size;
    const double each = elapsed / static_cast<double>(size) / work_.operations_per_launch;
    if (each > 0) samples_.add(each);  // 0 is a clock too coarse for this sample, not a best time
    if (options_.single_calls && singles_.size() < kMostSingles) singles_.push_back(each);
  }
  return total_ns_ - before;
}

double Sampler::overlap_pct(std::uint64_t launches, double launch_ns) {
  const auto waiting = watchdog_.waiting();
  double exposed_ns = 0;
  for (std::uint64_t i = 0; i < launches; ++i) {
    communicator_.barrier();
    const std::int64_t start = now_ns();
    workload_.launch_around([&] { exposed_ns -= spin_for(launch_ns); });
    exposed_ns += ns_since(start);
    watchdog_.note_progress();
  }
  return 100 * std::clamp(1 - exposed_ns / static_cast<double>(launches) / launch_ns, 0.0, 1.0);
}

Timing Sampler::take() {
  if (samples_.count() == 0) throw std::runtime_error("the clock gave no time for any sample");
  Timing timing{.launches = launches_,
                .samples = samples_.count(),
                .mean_ns = total_ns_ / static_cast<double>(launches_) / work_.operations_per_launch,
                .best_ns = samples_.minimum(),
                .sample_cv = samples_.standard_deviation() / samples_.mean(),
                .amount = work_.amount};
  for (const int percent : singles_.empty() ? std::vector<int>{} : options_.percentiles) {
    timing.extras[fmt::format("p{}_time", percent)] =
        percent == 50 ? median(singles_)
                      : quantile(singles_, percent / (percent > 100 ? 1000.0 : 100.0));
  }
  discard();
  return timing;
}

void Sampler::discard() {
  launches_ = 0;
  total_ns_ = 0;
  samples_ = {};
  singles_.clear();
}

}  // namespace assay
