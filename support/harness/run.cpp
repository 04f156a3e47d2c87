#include "support/harness/run.h"

#include <set>

#include <fmt/core.h>
#include <unistd.h>

#include "support/core/files.h"
#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/device/health.h"
#include "support/harness/fixture.h"
#include "support/harness/measure/plain.h"
#include "support/harness/report/reporter.h"
#include "support/harness/startup/preflight.h"

namespace assay {
namespace {

// An estimate, for those who wait. It has no value for a run without an end.
void note_planned_time(const std::vector<Case>& cases, const Options& options,
                       const Result& earlier, Result& result) {
  const double set_up = options.selection.preset == Preset::prolog ? 0.05 : 0.15;  // on an H200
  const std::set<std::string> finished = finished_cases(earlier);
  double seconds = 0;
  for (const auto& entry : cases) {
    if (!entry.traits.unavailable.empty() || finished.contains(entry.name)) continue;
    const double rounds = entry.rounds ? static_cast<double>(entry.rounds->size()) : 1;
    const bool is_burst = entry.traits.pacing >= Pacing::burst || options.pace.iterations > 0;
    const double timed =
        std::max(entry.traits.soak_seconds, is_burst ? 0 : options.pace.min_seconds);
    seconds += set_up + rounds * (options.pace.warm_up_seconds + options.pace.repetitions * timed);
  }
  seconds *= static_cast<double>(options.cycles);
  if (seconds > 0) result.context.facts["planned_seconds"] = fmt::format("{:.0f}", seconds);
}

void note_plain_cases(const std::vector<Case>& cases, Result& result) {
  for (const Case& entry : cases) {
    if (entry.plain) result.plain.insert(entry.name);
  }
  result.checked &= result.plain.empty();
}

// Only rank 0 has read the earlier file.
std::vector<const Case*> cases_left(const std::vector<Case>& cases, const Result& earlier,
                                    Lockstep& lockstep) {
  const std::set<std::string> finished = lockstep.from_rank_zero(finished_cases(earlier));
  std::vector<const Case*> left;
  for (const Case& entry : cases) {
    if (!finished.contains(entry.name)) left.push_back(&entry);
  }
  return left;
}

// The library has read its BENCHMARK_* variables by now, so each flag that we act on is reset.
void initialise_google_benchmark(const Options& options, bool lists) {
  // 1.8 and later warn of a time without a unit, and 1.7 refuses one with it.
  const bool takes_unit = !std::string_view(ASSAY_BENCHMARK_VERSION).starts_with("1.7");
  std::vector<std::string> words{
      "assay_bench",
      fmt::format("--benchmark_list_tests={}", lists),
      "--benchmark_out=",
      takes_unit ? "--benchmark_min_time=1s" : "--benchmark_min_time=1",
      "--benchmark_min_warmup_time=0",
      "--benchmark_report_aggregates_only=false",
      "--benchmark_display_aggregates_only=false",
      "--benchmark_perf_counters=" + options.perf_counters,
      fmt::format("--benchmark_enable_random_interleaving={}", options.pace.interleave)};
  auto pointers = transformed(words, [](std::string& word) { return word.data(); });
  int count = static_cast<int>(pointers.size());
  benchmark::Initialize(&count, pointers.data(), [] {
    throw UsageError("Google Benchmark refuses a BENCHMARK_* variable");
  });
}

std::vector<Case> plan_cases(const Suite& suite, Catalogue& catalogue, Lockstep& lockstep) {
  const Options& options = catalogue.options();
  std::vector<Case> cases;
  lockstep.attempt("start-up", [&] {
    for (const Family family : suite.families) family(catalogue);
    initialise_google_benchmark(options, /*lists=*/true);
    for (Case& plain : plain_cases(options.pace)) catalogue.add_plain(std::move(plain));
    initialise_google_benchmark(options, /*lists=*/false);
    cases = catalogue.take();
  });
  require_same_cases(cases, lockstep);
  return cases;
}

// Each is registered once, since clearing the library's list would delete the plain benchmarks too.
// The library's name for it shows in no row, and only says when it first runs.
void register_fixtures(const RunContext& context, Runner& runner,
                       const std::vector<const Case*>& available,
                       const std::set<const Case*>& first_cycle) {
  for (const Case* entry : available) {
    if (entry->plain) continue;
    std::unique_ptr<Fixture> fixture = entry->make();
    const char* part = entry->traits.soak_seconds > 0 ? "assay:soak" : "assay:first";
    fixture->Name(first_cycle.contains(entry) ? part : "assay:later");
    Fixture::register_case(std::move(fixture), *entry, runner, context.options.pace);
  }
}

void run_cycle(const RunContext& context, Runner& runner, const std::vector<const Case*>& cases,
               ResultWriter* writer, const char* library_filter) {
  std::vector<const Case*> fixtures = cases;
  std::erase_if(fixtures, [](const Case* entry) { return entry->plain != nullptr; });
  // A second call is safe with a reporter of our own. It is the library's that is freed twice.
  MpiReporter reporter(context, runner, fixtures, writer);
  if (!fixtures.empty()) benchmark::RunSpecifiedBenchmarks(&reporter, library_filter);
  for (const Case* entry : cases) {
    if (entry->plain) reporter.run_plain(*entry);
  }
}

// `cases` are those that are left of the first cycle. A later one has all of the `plan`.
void run_cases(const RunContext& context, const std::vector<Case>& plan,
               std::vector<const Case*> cases, ResultWriter* writer) {
  context.lockstep.attempt("reporting", [&] {
    for (const Case* entry : cases) {
      if (writer != nullptr && !entry->traits.unavailable.empty())
        writer->add(Skipped{entry->name, entry->traits.unavailable, {}, entry->traits.description});
    }
  });
  std::erase_if(cases, [](const Case* entry) { return !entry->traits.unavailable.empty(); });
  const std::uint64_t cycles = context.options.cycles;
  if (cases.empty() && cycles == 1) return;
  std::vector<const Case*> available;
  for (const Case& entry : plan) {
    if (entry.traits.unavailable.empty()) available.push_back(&entry);
  }
  const auto has_another_cycle = [&] {
    bool goes_on = false;
    context.lockstep.attempt("reporting",
                             [&] { goes_on = writer != nullptr && writer->end_cycle(cycles); });
    return context.lockstep.on_any_rank(goes_on);
  };
  Runner runner(context);
  try {
    register_fixtures(context, runner, available, {cases.begin(), cases.end()});
    // A burst is measured again before the soak, since a hot GPU would confirm any slow one.
    for (const bool soaks : {false, true}) {
      std::vector<const Case*> part = cases;
      std::erase_if(part, [&](const Case* own) { return (own->traits.soak_seconds > 0) != soaks; });
      run_cycle(context, runner, part, writer, soaks ? "^assay:soak/" : "^assay:first/");
      MpiReporter(context, runner, part, writer).retest_slow_figures();
    }
    while (cycles != 1 && has_another_cycle())
      run_cycle(context, runner, available, writer, "^assay:(first|soak|later)/");
  } catch (const CaseError&) {
    throw;
  } catch (const std::exception& error) {
    context.lockstep.watchdog().abandon(error.what());  // unwinding would wait for the other ranks
  }
  context.lockstep.watchdog().enter_case({});
  context.lockstep.watchdog().enter_phase("shutdown");
}

// On rank 0, every rank's reading.
std::vector<std::vector<Health>> gather_health(Nvml* nvml, Lockstep& lockstep,
                                               const Communicator& node) {
  std::vector<Health> own;
  lockstep.attempt("health reading", [&] { own = read_health(nvml, node.rank() == 0); });
  return lockstep.to_rank_zero(own);
}

}  // namespace

ExitCode run_job(const Suite& suite, const Options& options, Lockstep& lockstep,
                 const Communicator& node, std::optional<GpuChoice> early,
                 PreviousResult& previous) {
  const bool is_rank_zero = lockstep.rank() == 0;
  const Destination& destination = options.destination;
  require_same_flags(options, lockstep);
  Discovery discovery = discover_job(options, lockstep, node, suite, std::move(early));
  // It outlives the cases, which may refer to it.
  Catalogue catalogue(options, discovery.job, [&] { lockstep.watchdog().note_progress(); });
  const std::vector<Case> cases = plan_cases(suite, catalogue, lockstep);
  const std::vector<std::string> names = transformed(cases, &Case::name);
  lockstep.attempt("start-up", [&] {
    if (is_rank_zero && options.list)
      write_all(STDOUT_FILENO, join(names, "\n") + "\n", "standard output");
    if (is_rank_zero && !options.list && !destination.file.empty())
      require_writable(destination.file);
  });
  if (options.list) return ExitCode::passed;
  warn_of_idle_flags(options.selection, cases, discovery.result);
  note_plain_cases(cases, discovery.result);
  add_health_before(discovery.result, gather_health(discovery.nvml.get(), lockstep, node));
  try {
    require_back_ends(options, discovery.job, cases, lockstep);
    claim_gpu(options, cases, discovery, lockstep, node);
  } catch (const CaseError& error) {
    if (is_rank_zero && error.kind != CaseError::Kind::usage)
      previous.record_failed_start(error.located(), std::move(discovery.result));
    throw;
  }

  Result earlier;
  std::shared_ptr<ResultWriter> writer;
  lockstep.attempt("start-up", [&] {
    if (!is_rank_zero) return;
    if (destination.resume) earlier = finished_earlier(destination.file, names, discovery.result);
    note_planned_time(cases, options, earlier, discovery.result);
    writer =
        std::make_shared<ResultWriter>(destination, std::move(discovery.result), suite.display);
  });
  if (lockstep.on_any_rank(wrong_cases(earlier) > 0)) lockstep.watchdog().note_wrong_data();
  std::optional<Monitor> monitor;
  if (discovery.nvml && options.telemetry)
    monitor.emplace(discovery.nvml, discovery.resources.ranks_on_gpu);

  std::string stopped;
  try {
    lockstep.attempt("reporting", [&] {
      if (!writer) return;
      writer->begin(names, earlier);
      lockstep.watchdog().on_stop(
          [writer](const std::string& name, const Stop& stop) { return writer->stop(name, stop); });
    });
    run_cases({options, discovery.resources, lockstep, monitor ? &*monitor : nullptr}, cases,
              cases_left(cases, earlier, lockstep), writer.get());
  } catch (const CaseError& error) {
    stopped = error.what();
  }
  auto health = gather_health(discovery.nvml.get(), lockstep, node);
  lockstep.watchdog().enter_phase("shutdown");
  const ExitCode code = writer ? writer->end(stopped, std::move(health)) : ExitCode::passed;
  return static_cast<ExitCode>(lockstep.maximum({static_cast<double>(code)}).front());
}

}  // namespace assay
