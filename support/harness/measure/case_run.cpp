#include "support/harness/measure/case_run.h"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>

#include <fmt/core.h>
#include <unistd.h>

#include "support/core/collectives/nccl_log.h"
#include "support/core/lists.h"
#include "support/device/clearing.h"
#include "support/harness/measure/clock.h"
#include "support/harness/report/display.h"
#include "support/judge/policy.h"

namespace assay {
namespace {

constexpr double kWarmUp = 10 * kMillisecond;
constexpr double kSustained = 1 * kSecond;  // by half of this, power and clocks have settled
constexpr double kBurst = 8 * kMillisecond;
constexpr std::uint64_t kBurstLaunches = 5;
constexpr std::uint64_t kTurnLaunches = 3;
constexpr double kTurnSample = 2 * kMillisecond;
constexpr double kGpuSample = 4 * kMillisecond;
constexpr double kHostSample = 1 * kMillisecond;
constexpr double kFirstStretch = 20 * kMillisecond;
constexpr double kFewestSamples = 4;

// Profilers, sanitizers and blocking launches wait for each kernel, the holding one too.
bool launches_are_serialised() {
  const char* blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
  const auto set = [](const char* name) { return std::getenv(name) != nullptr; };
  return (blocking != nullptr && *blocking == '1') || set("CUDA_INJECTION64_PATH") ||
         set("NV_COMPUTE_PROFILER_PERFWORKS_DIR") || set("NV_SANITIZER_INJECTION_PORT_BASE");
}

// The standard error that a mean needs. Well under what whole runs differ by, more buys nothing.
double precision_for(const CaseTraits& traits) {
  const Steadiness steadiness =
      traits.description ? traits.description->steadiness : Steadiness::steady;
  if (steadiness == Steadiness::steady) return kPolicy.noise_of(Spread::steady) / 2;
  return kPolicy.noise_of(steadiness == Steadiness::noisy ? Spread::noisy : Spread::variable) / 4;
}

Drill::Kind drill_for(const RunContext& context, const Case& its_case) {
  const Drill& drill = context.options.drill;
  return drill.rank == context.lockstep.rank() && drill.cases.matches(its_case.name)
             ? drill.kind
             : Drill::Kind::none;
}

}  // namespace

CaseRun::CaseRun(const RunContext& context, const Case& its_case, Workload& workload,
                 Communicator* communicator)
    : context_(context),
      case_(its_case),
      workload_(workload),
      communicator_(communicator),
      drill_(drill_for(context, its_case)),
      idle_(communicator == nullptr) {
  Watchdog& watchdog = context.lockstep.watchdog();
  workload_.attach({&context.options, &context.resources, communicator,
                    [&watchdog] { watchdog.note_progress(); },
                    [&watchdog](const std::function<void()>& call) {
                      const auto waiting = watchdog.waiting();
                      call();
                    }});
}

CaseRun::~CaseRun() { workload_.release(); }

void CaseRun::step(const char* phase, const std::function<void()>& action) {
  context_.lockstep.attempt(phase, idle_ ? [] {} : action);
}

void CaseRun::joint_step(const char* phase, const std::function<void()>& action) {
  context_.lockstep.attempt(phase, idle_ ? [] {} : action, case_.traits.among_ranks);
}

void CaseRun::open() {
  const Options& options = context_.options;
  Watchdog& watchdog = context_.lockstep.watchdog();
  if (case_.traits.among_ranks) {
    joint_step("communicator creation", [&] {
      const auto waiting = watchdog.waiting();
      workload_.connect();
    });
  }
  step("set-up", [&] {
    work_ = workload_.prepare();
    if (case_.traits.description.value_or(Description{}).scope != Scope::host) await_clearing();
    const bool alone = context_.resources.ranks_on_gpu == 1 || case_.traits.takes_turns();
    const bool may_hold = !options.sanitizer_mode && alone && !launches_are_serialised();
    const bool doubled = drill_ == Drill::Kind::slow && !workload_.slow_down();
    sampler_.emplace(
        workload_, work_, *communicator_, watchdog,
        SamplerOptions{may_hold, options.percentiles, doubled, options.percentile_list});
  });
  const bool warms_up = case_.traits.pacing != Pacing::one_pass;
  joint_step("warm-up", [&] {
    if (work_.candidates > 0) work_.details["algorithm"] = choose_candidate();
    if (warms_up) sampler_->complete([&] { workload_.launch(); });
  });
  if (warms_up && !options.sanitizer_mode) warm_up();
  if (case_.traits.pacing == Pacing::burst) work_.details["load"] = "burst";
  if (options.validate) step("set-up", [&] { workload_.reset(); });
}

// Also finds the wall time of a launch, from which every rank sizes its samples and slices alike.
void CaseRun::warm_up() {
  const TimingOptions& pace = context_.options.pace;
  // Sized by a connection's slow first message, samples would be too short to fill its queues.
  const auto least =
      std::max<std::uint64_t>(pace.warm_up_launches, case_.traits.uses_rdma ? 17 : 0);
  double spent = 0;
  for (std::uint64_t launches = 1, done = 0;;) {
    double wall = 0;
    joint_step("warm-up", [&] {
      const std::int64_t start = now_ns();
      sampler_->record(launches);
      wall = ns_since(start);
    });
    wall = context_.lockstep.maximum({wall}).front();
    launch_ns_ = std::max(1.0, wall / static_cast<double>(launches));
    if (sampler_) sampler_->pace(launch_ns_, work_.timed_on == nullptr ? kHostSample : kGpuSample);
    spent += wall;
    done += launches;
    const double planned = pace.iterations > 0 ? launch_ns_ * static_cast<double>(pace.iterations)
                                               : pace.min_seconds * kSecond / 10;
    const double wanted = std::max(pace.warm_up_seconds * kSecond, std::min(kWarmUp, planned));
    if (spent >= wanted && done >= least) break;
    const std::uint64_t left = std::max(launches_in(wanted - spent), least - std::min(done, least));
    launches = std::min({left, 8 * launches, launches_in(kSlice)});
  }
  if (sampler_) sampler_->discard();
}

std::uint64_t CaseRun::launches_in(double nanoseconds) const {
  return static_cast<std::uint64_t>(std::max(1.0, std::ceil(nanoseconds / launch_ns_)));
}

// Google Benchmark's short probes are never reported, so they need no rest.
void CaseRun::rest_before(double nanoseconds) {
  const TimingOptions& pace = context_.options.pace;
  const bool is_probe = pace.iterations == 0 && case_.traits.pacing != Pacing::precise &&
                        nanoseconds < pace.min_seconds * kSecond / 2;
  if (!work_.needs_rest || is_probe || context_.options.sanitizer_mode) return;
  rest_after_load();
}

void CaseRun::sampling(const std::function<void()>& action) {
  Monitor* monitor = case_.traits.uses_gpu && !idle_ ? context_.monitor : nullptr;
  const std::unique_ptr<Monitor, void (*)(Monitor*)> stops(
      monitor, [](Monitor* started) { started->set_sampling(false); });
  if (monitor != nullptr) monitor->set_sampling(true);
  action();
}

Timing CaseRun::time(std::uint64_t launches) {
  Timing timing;
  wall_ns_ = 0;
  rest_before(launch_ns_ * static_cast<double>(launches));
  const std::uint64_t slices = (launches - 1) / launches_in(kSlice) + 1;
  RunningStatistics second_half;
  sampling([&] {
    for (std::uint64_t i = 0; i < slices; ++i) {
      joint_step("timing", [&] {
        inject_hang_or_crash();
        const std::int64_t start = now_ns();
        const std::uint64_t count = launches / slices + (i < launches % slices ? 1 : 0);
        const double elapsed = sampler_->record(count);
        if (2 * i >= slices) second_half.add(elapsed / static_cast<double>(count));
        wall_ns_ += ns_since(start);
        if (i + 1 == slices) timing = sampler_->take();
      });
    }
  });
  if (work_.needs_rest && !context_.options.sanitizer_mode) {
    timing.extras["burst_time"] = timing.best_ns;
    if (launch_ns_ * static_cast<double>(launches) >= kSustained && slices > 1)
      timing.extras["sustained_time"] = second_half.mean() / work_.operations_per_launch;
  }
  if (case_.traits.among_ranks) {
    joint_step("timing", [&] {
      if (!work_.overlaps) return;
      timing.extras["overlap_pct"] =
          sampler_->overlap_pct(std::min(launches, launches_in(kSlice / 8)), timing.mean_ns);
    });
  }
  return timing;
}

Timing CaseRun::time_at_own_pace() {
  const TimingOptions& pace = context_.options.pace;
  const CaseTraits& traits = case_.traits;
  if (traits.soak_seconds > 0) return soak(traits.soak_seconds);
  if (traits.pacing == Pacing::one_pass) return time(1);
  if (traits.pacing == Pacing::burst) return time(std::max(kBurstLaunches, launches_in(kBurst)));
  if (pace.iterations > 0) return time(pace.iterations);
  const std::uint64_t most = launches_in(pace.min_seconds * kSecond);
  return traits.pacing == Pacing::precise ? time_precisely(most) : time(most);
}

// A first stretch shows the noise. If its mean is not yet known well enough, it tells how many
// launches that takes.
Timing CaseRun::time_precisely(std::uint64_t most) {
  const auto slowest = [&](double own) { return context_.lockstep.maximum({own}).front(); };
  const double sample = slowest(idle_ ? 0 : static_cast<double>(sampler_->launches_per_sample()));
  const std::uint64_t first =
      std::max(launches_in(kFirstStretch), static_cast<std::uint64_t>(kFewestSamples * sample));
  if (2 * first > most) return time(most);
  Timing timing = time(first);
  const double error = slowest(idle_ ? 0 : timing.sample_cv / std::sqrt(timing.samples));
  const double wanted = precision_for(case_.traits);
  if (error <= wanted) return timing;
  const double needed = static_cast<double>(first) * std::pow(error / wanted, 2);
  return time(static_cast<std::uint64_t>(std::min(needed, static_cast<double>(most))));
}

// Pairs may differ tenfold, so each turn finds its own pace. The turns share the minimum time.
Timing CaseRun::time_turn(const Round& round) {
  const TimingOptions& pace = context_.options.pace;
  const auto own = std::ranges::find(round, context_.lockstep.rank(),
                                     [](const Group& group) { return group.front(); });
  idle_ = own == round.end();
  double launch_ns = 0;
  step("timing", [&] {
    idle_ = !workload_.begin_turn(own->back());
    if (!idle_) launch_ns = sampler_->time(1);
  });
  launch_ns_ = std::max(1.0, context_.lockstep.maximum({launch_ns}).front());
  sampler_->pace(launch_ns_, kTurnSample);
  const auto turns = static_cast<double>(case_.rounds->size());
  const double length = std::max(kBurst, pace.is_default ? 0 : pace.min_seconds * kSecond / turns);
  Timing timing;
  if (launch_ns_ > 1)  // or no host has this pair
    timing =
        time(pace.iterations > 0 ? pace.iterations : std::max(kTurnLaunches, launches_in(length)));
  idle_ = false;
  return timing;
}

bool CaseRun::check_output() {
  if (context_.lockstep.on_any_rank(!work_.repeatable)) {
    step("validation", [&] { workload_.reset(); });
    joint_step("validation", [&] { sampler_->complete([&] { workload_.launch_for_check(); }); });
  }
  step("validation", [&] {
    if (!workload_.has_output()) return;
    inject_corruption();
    if (const auto mismatch = workload_.find_mismatch()) throw WrongData(*mismatch);
  });
  return context_.lockstep.on_any_rank(communicator_ != nullptr && workload_.has_output());
}

// With rounds or interleaving, a case runs several times and each adds to the report.
bool CaseRun::validate(RankReport& report) {
  const bool checked = context_.options.validate && check_output();
  step("validation", [&] {
    for (const auto& [key, value] : workload_.counters()) {
      const auto [earlier, is_first] = report.counters.emplace(key, value);
      if (!is_first)
        earlier->second = reduce(metric_named(key).over_time, {earlier->second, value});
    }
    merge_details(report.details, workload_.details());
    std::vector<std::string> warnings = workload_.warnings();
    if (sampler_->hold_timed_out()) {
      warnings.emplace_back(
          "holding the stream timed out, so this case's times include the host's launch cost");
    }
    for (std::string& warning : warnings) {
      if (!contains(report.warnings, warning)) report.warnings.push_back(std::move(warning));
    }
  });
  return checked;
}

void CaseRun::inject_hang_or_crash() {
  while (drill_ == Drill::Kind::hang) pause();
  if (drill_ != Drill::Kind::crash) return;
  print_error(fmt::format("drill: rank {} crashes in {}", context_.lockstep.rank(), case_.name));
  raise(SIGKILL);
}

void CaseRun::inject_corruption() {
  using enum Drill::Kind;
  if (drill_ == wrong || drill_ == stuck || drill_ == word) workload_.corrupt_output();
  if (drill_ == omit) workload_.poison_output();
}

}  // namespace assay
