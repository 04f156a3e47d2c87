#include "support/harness/measure/runner.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/text.h"

namespace assay {
namespace {

// More than any minimum time, which ends the probing of a case that has failed.
constexpr double kForever = 1e9;
// Google Benchmark 1.7 probes no further than this.
constexpr std::uint64_t kMostIterations = 1'000'000'000;
// Barriers and checks are untimed, but may take at most this many times the minimum time.
constexpr double kUntimedShare = 4;

int colour_of(const Round& round, int rank) {
  for (std::size_t i = 0; i < round.size(); ++i) {
    if (contains(round[i], rank)) return static_cast<int>(i);
  }
  return -1;
}

}  // namespace

Runner::Runner(const RunContext& context)
    : context_(context),
      communicator_(
          context.lockstep.together([](const Communicator& all) { return all.duplicate(); })) {}

void Runner::unless_failed(const std::function<void()>& action) {
  if (outcome_->error) return;
  try {
    action();
  } catch (const CaseError& error) {
    outcome_->error = error;
  }
}

void Runner::open(const Case& its_case, Workload& workload) {
  if (case_ == &its_case) return;
  validate_and_close();
  if (outcomes_[&its_case].error) return;
  case_ = &its_case;
  workload_ = &workload;
  outcome_ = &outcomes_[case_];
  context_.lockstep.watchdog().enter_case(its_case.name);
  if (std::exchange(nccl_holds_memory_, its_case.traits.uses_nccl) && !nccl_holds_memory_)
    communicator_->close_nccl();
  range_.emplace(its_case.name);
  if (its_case.traits.uses_gpu && context_.monitor != nullptr)
    context_.monitor->begin_case(its_case.index);
  if (its_case.rounds && its_case.traits.turns == Turns::none) return;  // each has its own run
  unless_failed([&] {
    case_run_.emplace(context_, its_case, workload, communicator_.get());
    case_run_->open();
    outcome_->details = case_run_->work().details;
  });
}

// Google Benchmark probes with ever more iterations until a run lasts the minimum time. That run is
// the first repetition, and the shorter ones are dropped.
double Runner::measure(std::uint64_t iterations) {
  double seconds = kForever;
  if (case_ == nullptr) return seconds;
  auto& repetitions = outcome_->report.repetitions;
  unless_failed([&] {
    if (case_->rounds) return repetitions.push_back(time_rounds());
    if (case_->paces_itself()) return repetitions.push_back({case_run_->time_at_own_pace()});
    const Timing timing = case_run_->time(iterations);
    const TimingOptions& pace = context_.options.pace;
    const bool may_be_probe =
        repetitions.empty() && pace.iterations == 0 && iterations < kMostIterations;
    if (may_be_probe) seconds = agreed_seconds(timing);
    if (seconds >= pace.min_seconds) repetitions.push_back({timing});
  });
  return seconds;
}

Runner::Outcome Runner::measure_once(const Case& its_case, Workload& workload) {
  open(its_case, workload);
  unless_failed([&] {
    outcome_->report.repetitions.push_back(
        its_case.rounds ? time_rounds() : std::vector{case_run_->time_at_own_pace()});
  });
  validate_and_close();
  return take(its_case);
}

bool Runner::has_measured_all() const {
  return case_ == nullptr || outcome_->error ||
         std::ssize(outcome_->report.repetitions) == context_.options.pace.repetitions;
}

void Runner::validate_and_close() {
  if (case_ == nullptr) return;
  unless_failed([&] {
    if (case_run_) outcome_->checked = case_run_->validate(outcome_->report);
  });
  const bool communicators_in_doubt =
      outcome_->error && outcome_->error->kind == CaseError::Kind::error;
  read_telemetry();
  if (outcome_->error) {
    outcome_->report.mismatch = outcome_->error->own_mismatch;
    on_failure_(*case_, *outcome_);
  }
  context_.lockstep.watchdog().enter_phase("clean-up");
  case_run_.reset();
  if (communicators_in_doubt) {  // they may hold stray messages, or have been aborted
    split_.reset();
    communicator_ =
        context_.lockstep.together([](const Communicator& all) { return all.duplicate(); });
  }
  range_.reset();
  case_ = nullptr;
}

// An uncorrected ECC error is wrong data even if no check saw it, and it is the cause of any error
// that a kernel ended with.
void Runner::read_telemetry() {
  Telemetry& telemetry = outcome_->report.telemetry;
  try {
    context_.lockstep.attempt("validation", [&] {
      if (!case_->traits.uses_gpu || context_.monitor == nullptr) return;
      // After a peer copy, a neighbour's context is on this GPU and would count as a stranger's.
      telemetry = context_.monitor->end_case(!context_.resources.gpu->has_opened_peer());
      const auto errors = telemetry.figures.find("ecc_uncorrected");
      if (errors == telemetry.figures.end() || errors->second == 0) return;
      throw WrongData({fmt::format(
          "the GPU had {} during the case",
          counted(static_cast<std::size_t>(errors->second), "uncorrected ECC error"))});
    });
  } catch (const CaseError& error) {
    if (!outcome_->error || outcome_->error->kind < error.kind) outcome_->error = error;
  }
}

Runner::Outcome Runner::take(const Case& its_case) {
  if (context_.monitor != nullptr) context_.monitor->forget_case(its_case.index);
  return std::move(outcomes_.extract(&its_case).mapped());
}

double Runner::agreed_seconds(const Timing& timing) {
  const double own = timing.mean_ns * static_cast<double>(timing.launches) *
                     case_run_->work().operations_per_launch;
  const std::vector<double> most = context_.lockstep.maximum({own, case_run_->wall_ns()});
  const double timed =
      context_.options.mean_over_ranks
          ? context_.lockstep.together([&](const Communicator& all) { return all.mean(own); })
          : most[0];
  return std::max(timed, most[1] / kUntimedShare) / kSecond;
}

std::vector<Timing> Runner::time_rounds() {
  return transformed(*case_->rounds, [this](const Round& round) { return time_round(round); });
}

Timing Runner::time_round(const Round& round) {
  if (case_->traits.takes_turns()) return case_run_->time_turn(round);
  if (case_run_) return case_run_->time_at_own_pace();
  Lockstep& lockstep = context_.lockstep;
  lockstep.watchdog().enter_phase("communicator creation");
  std::optional<std::unique_ptr<Communicator>> for_this_round;
  const bool keeps = !context_.options.selection.split.empty() && !case_->traits.in_pairs;
  auto& kept = keeps ? split_ : for_this_round;
  if (!kept) {
    kept = lockstep.together(
        [&](const Communicator& all) { return all.split(colour_of(round, all.rank())); });
  }
  const std::unique_ptr<Communicator>& group = *kept;
  CaseRun case_run(context_, *case_, *workload_, group.get());
  case_run.open();
  Timing timing = case_run.time_at_own_pace();
  outcome_->checked = case_run.validate(outcome_->report);
  if (group) outcome_->details = case_run.work().details;
  return timing;
}

}  // namespace assay
