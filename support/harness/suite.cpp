#include "support/harness/suite.h"

#include <csignal>

#include <unistd.h>

#include "support/comm/launcher.h"
#include "support/comm/mpi_library.h"
#include "support/core/files.h"
#include "support/harness/report/display.h"
#include "support/harness/report/previous_result.h"
#include "support/harness/run.h"
#include "support/harness/startup/discovery.h"

namespace assay {
namespace {

ExitCode fail(bool speaks, const std::string& reason, ExitCode code) {
  if (speaks) print_error(reason);
  return code;
}

// A usage error may be one rank's alone, so it is told to the others rather than acted on.
ExitCode run_under_mpi(const Suite& suite, const Options& options, std::string usage_error,
                       PreviousResult& previous) {
  try {
    if (launcher_rank() == 0) previous.set_aside();
  } catch (const UsageError& error) {
    usage_error = error.what();
  }
  Watchdog watchdog(options.timeout_seconds, launcher_rank());
  // Until MPI has started, rank 0 may be the one that never came.
  watchdog.on_stop([&](const std::string& /*case_name*/, const Stop& stop) {
    previous.record_failed_start(stop.reason, {}, stop.ports);
    return ExitCode::incomplete;
  });
  watchdog.watch_ports();
  watchdog.enter_phase(Watchdog::kGpuStartUp);
  std::optional<GpuChoice> early;
  if (usage_error.empty()) early = choose_gpu_before_mpi(suite, options);
  watchdog.enter_phase("start-up");
  const MpiLibrary mpi;
  if (launcher_rank() != 0) watchdog.on_stop({});
  const auto all = mpi.world();
  const auto node = all->split_by_node();
  watchdog.join(*node, all->rank(), all->size());
  Lockstep lockstep(*all, watchdog);
  ExitCode code = ExitCode::passed;
  try {
    lockstep.attempt("start-up", [&] {
      require_one_job(all->size());
      if (!usage_error.empty()) throw UsageError(usage_error);
    });
    code = run_job(suite, options, lockstep, *node, std::move(early), previous);
  } catch (const CaseError& error) {
    code = fail(all->rank() == 0, error.located(),
                error.kind == CaseError::Kind::usage ? ExitCode::usage : ExitCode::incomplete);
    if (code != ExitCode::usage && all->rank() == 0) previous.record_failed_start(error.located());
  } catch (const std::exception& error) {
    watchdog.abandon(error.what());
  }
  previous.settle(code);  // before another rank can end, and the launcher end this one
  tell_parent(code);
  watchdog.enter_shutdown(code);
  return code;
}

// For --gpus. Empty if one rank is enough, which this process can be itself.
std::optional<ExitCode> start_ranks(const Suite& suite, const Options& options,
                                    PreviousResult& previous) {
  previous.set_aside();
  try {
    const int ranks = [&] {
      Watchdog watchdog(options.timeout_seconds, 0);
      watchdog.on_stop([&](const std::string& /*case_name*/, const Stop& stop) {
        previous.record_failed_start(stop.reason);
        return ExitCode::incomplete;
      });
      watchdog.enter_phase(Watchdog::kGpuStartUp);
      return ranks_for_gpus(suite, options);
    }();
    const auto code = ranks == 1 ? std::nullopt : std::optional(run_local_ranks(ranks));
    if (code) previous.settle(*code);
    return code;
  } catch (const UsageError&) {
    previous.settle(ExitCode::usage);
    throw;
  } catch (const std::exception& error) {
    const Watchdog watchdog(options.timeout_seconds, 0);  // a broken driver may never answer
    previous.record_failed_start(error.what(), describe_node(suite, options));
    throw;
  }
}

// In a rank, --gpus has either been acted on already, or must be refused.
void settle_gpus(Options& options) {
  if (!options.gpus || launcher_tasks() == 1) return;
  if (!is_local_rank()) {
    throw UsageError(
        "--gpus starts the ranks itself: leave it out under a launcher, and start one task for "
        "each GPU (mpirun -np GPUS, or srun --ntasks-per-node=GPUS)");
  }
  if (options.device && !options.share_gpu) *options.device += launcher_rank();
  options.gpus.reset();
}

ExitCode run(const Suite& suite, const std::vector<std::string>& arguments) {
  Options options;
  std::string usage_error;
  try {
    if (!suite.refusal.empty()) throw UsageError(suite.refusal);
    options = parse_options(arguments);
    settle_gpus(options);
    if (!suite.help.empty()) options.answer = suite.help;
  } catch (const UsageError& error) {
    if (launcher_tasks() == 1) throw;
    usage_error = error.what();
  }
  if (!options.answer.empty()) {
    if (launcher_rank() == 0) write_all(STDOUT_FILENO, options.answer, "standard output");
    return ExitCode::passed;
  }
  require_one_job(std::nullopt);
  PreviousResult previous(options);
  if (const auto code = run_health_alone(suite, options, previous)) return *code;
  if (options.gpus && usage_error.empty() && !is_local_rank()) {
    if (const auto code = start_ranks(suite, options, previous)) return *code;
  }
  if (launcher_rank() == 0 && launcher_tasks() > 1 && launched_without_pmix() &&
      mpi_version().starts_with("Open MPI"))
    print_error("srun offers no PMIx. If MPI does not start, use srun --mpi=pmix");
  const ExitCode code = run_under_mpi(suite, options, usage_error, previous);
  watch_exit(options.timeout_seconds, code);
  return code;
}

}  // namespace

int run_suite(const Suite& suite, const std::vector<std::string>& arguments) {
  // Both are then failed writes like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return static_cast<int>(run(suite, arguments));
  } catch (const UsageError& error) {
    return static_cast<int>(fail(true, error.what(), ExitCode::usage));
  } catch (const std::exception& error) {
    return static_cast<int>(fail(true, error.what(), ExitCode::incomplete));
  }
}

}  // namespace assay
