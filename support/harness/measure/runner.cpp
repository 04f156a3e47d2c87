#include "support/harness/measure/runner.h"

#include <algorithm>
#include <limits>

namespace assay {
namespace {

// More than any minimum time, which ends the probing of a case that has failed.
constexpr double kForever = 1e9;
// Barriers and checks are untimed, but may take at most this many times the minimum time.
constexpr double kUntimedShare = 4;
// A round this much slower than the fastest group is timed again: noise must not make a suspect.
constexpr double kWorthAnotherLook = 1.25;
constexpr int kLooks = 3;

int colour_of(const Round& round, int rank) {
  for (std::size_t i = 0; i < round.size(); ++i) {
    if (std::find(round[i].begin(), round[i].end(), rank) != round[i].end())
      return static_cast<int>(i);
  }
  return -1;
}

}  // namespace

Runner::Runner(const RunContext& context)
    : context_(context),
      communicator_(
          context.lockstep.together([](const Communicator& all) { return all.duplicate(); })) {}

// After an error the communicators may hold stray messages, or have been aborted.
void Runner::guarded(Record& record, const std::function<void()>& action) {
  if (record.error) return;
  try {
    action();
  } catch (const CaseError& error) {
    record.error = error;
    on_error_(*current_, error);
    context_.lockstep.watchdog().enter_phase("clean-up");
    case_run_.reset();
    if (error.kind == CaseError::Kind::error) {
      communicator_ =
          context_.lockstep.together([](const Communicator& all) { return all.duplicate(); });
    }
  }
}

void Runner::open(const Case& its_case, Workload& workload) {
  if (current_ == &its_case) return;
  close();
  current_ = &its_case;
  context_.lockstep.watchdog().enter_case(its_case.name);
  range_.emplace(its_case.name);
  if (its_case.listing.uses_gpu && context_.monitor != nullptr)
    context_.monitor->begin_case(its_case.index);
  if (its_case.rounds) return;
  Record& record = records_[current_];
  guarded(record, [&] {
    case_run_.emplace(context_, its_case, workload, communicator_.get());
    case_run_->open();
    record.details = case_run_->work().details;
  });
}

Runner::Run Runner::run(const Case& its_case, Workload& workload, std::uint64_t iterations) {
  Record& record = records_[&its_case];
  double seconds = kForever;
  guarded(record, [&] {
    if (its_case.rounds) {
      record.runs.push_back(time_rounds(its_case, workload));
    } else if (its_case.listing.soak_seconds > 0) {
      record.runs.push_back({case_run_->soak(its_case.listing.soak_seconds)});
    } else {
      record.runs.push_back({case_run_->time(iterations)});
      seconds = agreed_seconds(record.runs.back().front());
    }
  });
  return {seconds, record.runs.size()};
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

std::vector<Timing> Runner::time_rounds(const Case& its_case, Workload& workload) {
  constexpr double kNone = -std::numeric_limits<double>::infinity();
  const std::vector<Round>& rounds = *its_case.rounds;
  std::vector<Timing> timings(rounds.size());
  std::vector<double> slowest(rounds.size());
  double fastest = 0;
  for (int look = 0; look < (context_.options.selection.groups.empty() ? 1 : kLooks); ++look) {
    const double worth_it = kWorthAnotherLook * fastest;
    for (std::size_t i = 0; i < rounds.size(); ++i) {
      if (slowest[i] < worth_it) continue;
      Timing timing = time_round(its_case, workload, rounds[i]);
      if (look > 0) timing.best_ns = std::min(timing.best_ns, timings[i].best_ns);
      timings[i] = timing;
      const auto bounds = context_.lockstep.maximum(
          {timing.best_ns, timing.launches > 0 ? -timing.best_ns : kNone});
      slowest[i] = bounds[0];
      fastest = fastest == 0 ? -bounds[1] : std::min(fastest, -bounds[1]);
    }
  }
  return timings;
}

Timing Runner::time_round(const Case& its_case, Workload& workload, const Round& round) {
  Lockstep& lockstep = context_.lockstep;
  lockstep.watchdog().enter_phase("communicator creation");
  const auto group = lockstep.together(
      [&](const Communicator& all) { return all.split(colour_of(round, all.rank())); });
  CaseRun case_run(context_, its_case, workload, group.get());
  case_run.open();
  const TimingOptions& pace = context_.options.pace;
  Timing timing = case_run.time(
      pace.iterations > 0 ? pace.iterations : case_run.launches_in(pace.min_seconds * kSecond));
  case_run.validate();
  Record& record = records_[&its_case];
  record.checked = case_run.checked();
  if (group) record.details = case_run.work().details;
  return timing;
}

void Runner::close() {
  if (current_ == nullptr) return;
  Record& record = records_[current_];
  if (current_->listing.uses_gpu && context_.monitor != nullptr) {
    record.telemetry = context_.monitor->end_case();
    // After a peer copy, a neighbour's context is on this GPU and would count as a stranger's.
    if (context_.resources.gpu->has_opened_peer())
      record.telemetry.figures.erase("other_processes");
  }
  if (case_run_) {
    guarded(record, [&] {
      case_run_->validate();
      record.checked = case_run_->checked();
    });
  }
  case_run_.reset();
  range_.reset();
  current_ = nullptr;
}

Runner::Record Runner::finish(const Case& its_case) {
  close();
  return std::move(records_.extract(&its_case).mapped());
}

}  // namespace assay
