// Left to itself, Google Benchmark picks an iteration count on each rank, and a benchmark that
// calls MPI hangs. So Assay does the probing, and has the library run one fixed count at a time.

#include "support/harness/measure/plain.h"

#include <sstream>

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/results/result_json.h"
#include "support/core/text.h"

namespace assay {
namespace {

// It moved to another namespace in 1.9.5.
using Benchmark = std::remove_pointer_t<decltype(std::declval<benchmark::Fixture&>().Arg(0))>;
using Run = benchmark::BenchmarkReporter::Run;

// A family that is not running has this many repetitions plus its index, so its names show it.
constexpr int kFirstTag = 1'000'000'000;

std::vector<Benchmark*>& registered() {
  static std::vector<Benchmark*> families;
  return families;
}

// Keeps what the library lists or reports for a filter.
struct Collector final : benchmark::BenchmarkReporter {
  explicit Collector(const std::string& filter) {
    SetOutputStream(&listing);
    SetErrorStream(&complaints);
    benchmark::RunSpecifiedBenchmarks(this, filter);
  }
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& reported) override { runs = reported; }

  std::ostringstream listing;
  std::ostringstream complaints;  // that nothing matches
  std::vector<Run> runs;
};

std::vector<std::string> listed_names() {
  const std::string text = Collector("^.").listing.str();
  const auto lines = split(text, '\n');
  return {lines.begin(), lines.end() - 1};
}

// The number after the last such key in a name.
template <class Number>
std::optional<Number> setting_in(std::string_view name, std::string_view key) {
  const std::size_t at = name.rfind(key);
  if (at == std::string_view::npos) return std::nullopt;
  return parse_number<Number>(split(name.substr(at + key.size()), '/').front());
}

// `settings` is what follows the arguments in the benchmark's name.
TimingOptions own_pace(std::string_view settings, TimingOptions pace) {
  if (const auto seconds = setting_in<double>(settings, "/min_time:"))
    pace.min_seconds = std::max(*seconds, 5e-4);  // the name shows anything shorter as 0.000
  pace.warm_up_seconds =
      setting_in<double>(settings, "/min_warmup_time:").value_or(pace.warm_up_seconds);
  pace.iterations = setting_in<std::uint64_t>(settings, "/iterations:").value_or(pace.iterations);
  pace.repetitions = setting_in<int>(settings, "/repeats:").value_or(pace.repetitions);
  return pace;
}

// 1.8 renamed these members, and added SkipWithMessage().
void throw_if_skipped(const auto& run) {
  if constexpr (requires { run.skipped; }) {
    if (run.skipped == decltype(run.skipped)::SkippedWithMessage)
      throw Unavailable(run.skip_message);
    if (run.skipped) throw std::runtime_error(run.skip_message);
  } else if (run.error_occurred) {
    throw std::runtime_error(run.error_message);
  }
}

Run run_once(const PlainBenchmark& plain, std::uint64_t iterations, Lockstep& lockstep) {
  std::string filter;
  for (const char letter :
       fmt::format("{}/iterations:{}/repeats:1{}", plain.stem, iterations, plain.ending)) {
    if (std::string_view("\\.[{()*+?|^$").find(letter) != std::string_view::npos) filter += '\\';
    filter += letter;
  }
  Benchmark* family = registered().at(plain.family);
  family->Iterations(static_cast<std::int64_t>(iterations))->Repetitions(1);
  const std::shared_ptr<void> tags_again(
      nullptr, [&](void*) { family->Repetitions(kFirstTag + static_cast<int>(plain.family)); });
  Run run;
  const auto step = [&] {
    run = Collector("^" + filter + "$").runs.at(0);
    throw_if_skipped(run);
    if (run.real_accumulated_time > 0 || plain.ending.find("manual") == std::string::npos) return;
    throw std::runtime_error("it uses manual time, but gave SetIterationTime() none");
  };
  lockstep.attempt("timing", step, /*communicates=*/true);
  return run;
}

// Raises `iterations`, as the library would, until the slowest rank's run lasts that long.
Run run_for(double seconds, const PlainBenchmark& plain, std::uint64_t& iterations,
            Lockstep& lockstep) {
  constexpr double kMostIterations = 1e9;
  for (;;) {
    Run run = run_once(plain, iterations, lockstep);
    const double share = lockstep.maximum({run.real_accumulated_time}).front() / seconds;
    const auto done = static_cast<double>(iterations);
    if (share >= 1 || done >= kMostIterations) return run;
    const double next = done * (share > 0.1 ? 1.4 / share : 10);
    iterations = static_cast<std::uint64_t>(std::clamp(next, done + 1, kMostIterations));
  }
}

Timing timing_of(const Run& run) {
  const auto iterations = static_cast<double>(run.iterations);
  const double time_ns = 1e9 * run.real_accumulated_time / iterations;
  Timing timing{static_cast<std::uint64_t>(run.iterations), 1, time_ns, time_ns};
  for (const auto& [key, counter] : run.counters)
    timing.extras[is_reserved_in_a_row(key) ? "user_" + key : key] = counter.value;
  if (const auto bytes = run.counters.find("bytes_per_second"); bytes != run.counters.end())
    timing.extras.emplace("GBps", bytes->second.value / 1e9);
  timing.extras["cpu_time"] = 1e9 * run.cpu_accumulated_time / iterations;
  return timing;
}

}  // namespace

// The library never hands a benchmark back, so the linker's --wrap sends each registration through
// here. The argument is a pointer or, from 1.9.2 on, a unique_ptr, which is passed by its address.
Benchmark* register_with_library(void* family) asm("__real_" ASSAY_REGISTER_SYMBOL);
Benchmark* note_registration(void* family) asm("__wrap_" ASSAY_REGISTER_SYMBOL);
Benchmark* note_registration(void* family) {
  return registered().emplace_back(register_with_library(family));
}

// The library has no getters either. Its listing keeps its order, and shows each setting.
std::vector<Case> plain_cases(const TimingOptions& pace) {
  const std::vector<std::string> names = listed_names();
  for (int tag = kFirstTag; Benchmark* family : registered()) family->Repetitions(tag++);
  const std::vector<int> indices = transformed(listed_names(), [](const std::string& name) {
    return setting_in<int>(name, "/repeats:").value_or(0) - kFirstTag;
  });
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (indices[i] < 0 || (i > 0 && indices[i] == indices[i - 1])) continue;
    Benchmark* family = registered().at(indices[i]);
    // A count is refused beside a time. A time this short stands for none.
    if (setting_in<double>(names[i], "/min_time:") || setting_in<double>(names[i], "_warmup_time:"))
      family->MinTime(1e-300)->MinWarmUpTime(0);
    family->Iterations(1)->Complexity(benchmark::oNone);
  }
  std::vector<Case> cases;
  for (std::size_t i = 0; const std::string& tagged : listed_names()) {
    Case& entry = cases.emplace_back(Case{names[i], {.description = Description{}}});
    const int index = indices[i++];
    const std::string tag = fmt::format("/iterations:1/repeats:{}", kFirstTag + index);
    const std::size_t at = tagged.rfind(tag);
    if (index < 0) {
      entry.traits.unavailable = "a shared library registers it: link its code into the program";
      continue;
    }
    const std::string ending = tagged.substr(at + tag.size());
    entry.plain = std::make_shared<PlainBenchmark>(PlainBenchmark{
        static_cast<std::size_t>(index), tagged.substr(0, at), ending,
        own_pace(entry.name.substr(at), pace), setting_in<int>(ending, "/threads:").value_or(1)});
  }
  return cases;
}

RankReport measure_plain(const PlainBenchmark& plain, Lockstep& lockstep) {
  const TimingOptions& pace = plain.pace;
  std::uint64_t iterations = 1;
  if (pace.warm_up_seconds > 0) run_for(pace.warm_up_seconds, plain, iterations, lockstep);
  iterations = std::max<std::uint64_t>(pace.iterations, 1);
  RankReport report{.details = {{"unchecked", "a plain benchmark declares no output"}}};
  for (int repetition = 0; repetition < pace.repetitions; ++repetition) {
    const Run run = repetition == 0 && pace.iterations == 0
                        ? run_for(pace.min_seconds, plain, iterations, lockstep)
                        : run_once(plain, iterations, lockstep);
    report.repetitions.push_back({timing_of(run)});
    if (!run.report_label.empty()) report.details["label"] = run.report_label;
  }
  return report;
}

}  // namespace assay
