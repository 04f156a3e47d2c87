#include "support/harness/cli/options.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "support/core/collectives/rounds.h"
#include "support/core/errors.h"
#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/core/version.h"
#include "support/harness/cli/implied_flags.h"

namespace assay {
namespace {

constexpr const char* kExamples = R"(Examples:
  assay_bench --preset=prolog --require=cuda --benchmark_out=node.json
  assay_bench --gpus=all --benchmark_out=node.json
  mpirun -np 8 assay_bench --benchmark_filter=stream/triad/cuda --require=cuda
  srun --mpi=pmix assay_bench --benchmark_filter=nccl/all_reduce --sizes=8:1G:x2
  assay_bench --benchmark_filter=gemm/tn/cuda --types=bf16,f8 --shapes=4096x8192x512
  assay_bench --as=all_reduce_perf -b 8 -e 1G -f 2

)";

using Setter = std::function<void(const std::string&)>;

// Declares flags, and notes the values of those that shape the results.
class Flags {
 public:
  Flags(CLI::App& app, Attributes& configuration) : app_(app), configuration_(configuration) {}

  void group(std::string title, bool shapes_results) {
    group_ = std::move(title);
    shapes_results_ = shapes_results;
  }

  CLI::Option* text(const std::string& name, const std::string& value, const std::string& help,
                    const Setter& set) {
    auto* option = app_.add_option_function<std::string>("--" + name, noting(name, set), help);
    return finish(option->type_name(value), name);
  }

  // Given twice, the two lists add up.
  void list(const std::string& name, const std::string& value, const std::string& help,
            const Setter& set) {
    text(name, value, help, set)->multi_option_policy(CLI::MultiOptionPolicy::Join);
  }

  void word(const std::string& name, const std::string& words, const std::string& help,
            const Setter& set) {
    text(name, words, help, [words, set](const std::string& value) {
      if (!contains(split(words, '|'), value))
        throw UsageError(fmt::format("expected {}, not '{}'", words, value));
      set(value);
    });
  }

  template <class Number, class Target>
  void number(const std::string& name, const std::string& help, Target& target, Number least,
              Number most) {
    text(name, "N", help, [&target, least, most](const std::string& value) {
      const auto parsed = parse_number<Number>(value);
      const Number given = parsed.value_or(least);
      if (!parsed || given < least || given > most) {
        throw UsageError(
            fmt::format("expected a whole number from {} to {}, not '{}'", least, most, value));
      }
      target = given;
    });
  }

  void toggle(const std::string& name, const std::string& help, bool& target) {
    auto* option =
        text(name, "", help, [&target](const std::string& value) { target = parse_truth(value); });
    option->type_size(0)->expected(0, 0);
    if (shapes_results_) toggles_.emplace_back(name, &target);
  }

  // One spelling, whether a toggle was given or not.
  void note_toggles() {
    for (const auto& [name, value] : toggles_) configuration_[name] = *value ? "true" : "false";
  }

 private:
  Setter noting(const std::string& name, const Setter& set) {
    return [this, name, set, noted = shapes_results_](std::string value) {
      std::ranges::replace(value, '\n', ',');  // how CLI11 joins a list's parts
      try {
        set(value);
      } catch (const UsageError& error) {
        throw UsageError(fmt::format("--{}: {}", name, error.what()));
      }
      if (noted) configuration_[name] = value;
    };
  }

  CLI::Option* finish(CLI::Option* option, std::string name) {
    if (name.starts_with("benchmark_")) {
      std::transform(name.begin(), name.end(), name.begin(), ::toupper);
      option->envname(name);
    }
    return option->group(group_)->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }

  CLI::App& app_;
  Attributes& configuration_;
  std::string group_;
  bool shapes_results_ = false;
  std::vector<std::pair<std::string, const bool*>> toggles_;
};

Setter into(std::string& target) {
  return [&target](const std::string& value) { target = value; };
}

template <class Target, class Parser>
Setter into(Target& target, Parser parse) {
  return [&target, parse](const std::string& value) { target = parse(value); };
}

void add_selection(Flags& flags, Options& options) {
  Selection& selection = options.selection;
  flags.group("What runs", true);
  flags.text("benchmark_filter", "REGEX",
             "Cases from the whole catalogue. Default: a quick selection",
             [&](const std::string& value) {
               const NameFilter checked(value);
               selection.filter = value;
             });
  flags.toggle("benchmark_list_tests", "Print the names and run nothing", options.list);
  flags.word("preset", "health|prolog|checkup|acceptance",
             "No case, seconds between jobs, a minute, or a new node's test",
             [&](const std::string& value) {
               selection.preset = value == "prolog" ? Preset::prolog : Preset::acceptance;
               if (value == "checkup") selection.preset = Preset::checkup;
               if (value == "health") selection.preset = Preset::health;
             });
  flags.list("sizes", "LIST", "Bytes, as 8:1G:x2 or 1417M,200000000, or 90% of the memory",
             [&](const std::string& value) { parse_size_list(value, selection); });
  flags.list("shapes", "LIST", "GEMM shapes, as 1024,4096x8192x512",
             into(selection.shapes, parse_shapes));
  flags.number("batch", "GEMMs in one strided batch", selection.batch, 1U, 1U << 20U);
  flags.list("types", "LIST", "Such as f32,bf16, or all", into(selection.types, parse_types));
  flags.list("ops", "LIST", "Of sum, prod, min, max and avg, or all",
             into(selection.ops, parse_ops));
  flags.list("root", "LIST", "Roots of the rooted collectives, or all. Default: 0",
             into(selection.roots, parse_roots));
  flags.toggle("network_only", "Force NCCL over the network, to test one node's own NICs",
               selection.network_only);
  flags.word("groups", "node|rail|pairs|cross_rail",
             "Time groups of ranks apart, to find the slow one", into(selection.groups));
  flags.number("max_rounds", "The cap on rounds of pairs. Default: 32", selection.max_rounds, 1,
               1 << 20);
  flags.text("soak", "DURATION", "Sustained, checked load, as 90s, 10m or 2h",
             into(selection.soak_seconds, parse_positive_seconds));
  flags
      .text("rotate", "", "Soak every unit and all memory in turn",
            into(selection.rotate, parse_truth))
      ->type_size(0)
      ->expected(0, 0);
  flags.text("pulse", "LIST", "Soak by pulses of full load, at periods such as 10ms,1s",
             into(selection.pulse_periods, parse_periods));
  // assay_bench takes it off before the flags are parsed, so this is for --help and other programs.
  flags.text("as", "NAME",
             "Take the flags of all_reduce_perf, osu_bw or the like, and print its table",
             [](const std::string& /*name*/) { throw UsageError("only assay_bench has it"); });
  flags.toggle("sanitizer_mode", "Small, awkward sizes, once each. Default under compute-sanitizer",
               options.sanitizer_mode);
}

void add_nccl_calls(Flags& flags, Selection& selection) {
  flags.group("NCCL calls", true);
  flags.toggle("graph", "Replay them from a CUDA graph", selection.graph);
  flags.toggle("registered", "Register the buffers", selection.registered);
  flags.word("register_as", "local|symmetric", "Register them in this way",
             [&](const std::string& value) {
               selection.registered = true;
               selection.symmetric = value == "symmetric";
             });
  flags.number("cta_policy", "0 default, 1 efficiency, 2 copy engines", selection.cta_policy, 0, 2);
  flags.number("aggregated", "Calls in one NCCL group", selection.aggregated, 1U, 1U << 16U);
  flags.word("blocking", "1|2|3", "Wait for each: 1 with a barrier, 2 without, 3 with one untimed",
             [&](const std::string& value) {
               selection.blocking = static_cast<Blocking>(std::stoi(value));
             });
  flags.text("split", "EXPRESSION", "Groups that run at once, as NCCL_TESTS_SPLIT: MOD8, DIV8",
             [&](const std::string& value) {
               const Split checked(value);
               selection.split = value;
             });
  flags.group("", true);  // for --as, and for a filter that is a name
  flags.text("nccl_tests_extras", "BOOL", "", into(selection.nccl_tests_extras, parse_truth));
  flags.text("soak_each", "DURATION", "", into(selection.soak_each, parse_positive_seconds));
}

void add_measurement(Flags& flags, Options& options, bool& dry_run) {
  TimingOptions& pace = options.pace;
  flags.group("How it is measured", true);
  flags.text("benchmark_min_time", "TIME", "For each case: 0.5, 0.5s or 20x. Default: up to 0.1s",
             [&](const std::string& value) { parse_min_time(value, pace); });
  flags.text("benchmark_min_warmup_time", "TIME", "Untimed, before each case",
             into(pace.warm_up_seconds, parse_seconds));
  flags.number("warmup", "Untimed launches before each case, at least", pace.warm_up_launches, 0U,
               1'000'000'000U);
  flags.number("benchmark_repetitions", "Rows for each case, with their aggregates",
               pace.repetitions, 1, 1'000'000);
  flags.toggle("benchmark_enable_random_interleaving", "Shuffle the repetitions; one rank only",
               pace.interleave);
  flags.toggle("benchmark_report_aggregates_only", "Keep only the aggregates",
               options.destination.only_aggregates_kept);
  flags.toggle("benchmark_dry_run", "One iteration of each case", dry_run);
  flags.list("benchmark_perf_counters", "LIST", "Rank 0's libpfm counters",
             into(options.perf_counters));
  flags.word("rank_time", "max|mean", "The headline time over ranks. Default: max",
             [&](const std::string& value) { options.mean_over_ranks = value == "mean"; });
  flags.toggle("percentiles", "Time single calls, for p50 and p99", options.percentiles);
  flags.list("percentile_list", "LIST", "The same for others, as 50,90,99",
             [&](const std::string& value) {
               options.percentiles = true;
               options.percentile_list = parse_percentiles(value);
             });
  flags.number("cycles", "Run the cases N times, or with 0 until stopped", options.cycles, 0U,
               1'000'000'000U);
  flags.toggle("validate", "Check every result, unless --validate=false", options.validate);
  flags.number("seed", "Of the inputs", options.seed, std::uint64_t{0}, ~std::uint64_t{0});
}

void add_job(Flags& flags, Options& options) {
  flags.group("The job", false);
  flags.text("gpus", "N|all|auto", "Start one rank for each GPU of this node, with no launcher",
             into(options.gpus, parse_gpus));
  flags.text("gpu_aware_mpi", "true|false", "Whether MPI takes GPU buffers. Default: ask MPI",
             into(options.gpu_aware_mpi, parse_truth));
  flags.word("memory", "host|cuda|rocm|staged", "Where this process keeps its MPI buffers",
             into(options.memory));
  flags.number("device", "The GPU. Default: by node-local rank", options.device, 0, 1 << 16);
  flags.list("nic", "LIST", "RDMA ports, by node-local rank. Default: the nearest to the GPU",
             into(options.nic));
  flags.toggle("share_gpu", "Let ranks share a GPU, and set NCCL up for it", options.share_gpu);
  flags.toggle("bind", "Move an unbound rank near its GPU, unless --bind=false", options.bind);
  flags.toggle("telemetry", "Sample NVML while timing, unless --telemetry=false",
               options.telemetry);
  flags.list("require", "LIST", "Of cuda, rocm, nccl and gpu_mpi: exit 3 without them",
             into(options.required, parse_required));
  flags.text("timeout", "SECONDS", "Without progress, before the job is ended. Default: 120",
             into(options.timeout_seconds, parse_positive_seconds));
  flags.text("inject", "KIND:RANK[:REGEX]",
             "A drill: wrong, stuck, word, omit, slow, hang or crash",
             into(options.drill, parse_drill));
  flags.group("", false);  // for --as
  flags.list("rdma", "", "", [&](const std::string& value) { parse_context(value, options.rdma); });
}

void add_destination(Flags& flags, Destination& destination, bool& ignored) {
  flags.group("Output", false);
  flags.text("benchmark_out", "FILE", "The result file. In JSON it is valid at every moment",
             into(destination.file));
  flags.word("benchmark_out_format", "json|csv|console", "Of that file",
             into(destination.file_format));
  flags.toggle("resume", "Continue that file after an interruption", destination.resume);
  flags.word("benchmark_format", "console|json|csv", "Of standard output",
             into(destination.format));
  flags.toggle("benchmark_display_aggregates_only", "Show only the aggregates",
               destination.only_aggregates_shown);
  flags.word("benchmark_time_unit", "ns|us|ms|s", "On the console. Default: as suits each row",
             into(destination.time_unit));
  flags.text("benchmark_color", "auto|true|false", "On the console", [&](const std::string& value) {
    destination.colour = value == "auto" ? std::nullopt : std::optional(parse_truth(value));
  });
  flags.list("benchmark_context", "KEY=VALUE,...", "Added to the file's context",
             [&](const std::string& value) { parse_context(value, destination.context); });
  flags.group("", false);
  flags.toggle("benchmark_counters_tabular", "The console is always a table", ignored);
}

// CLI11 takes its arguments last first, and would give `--flag=` the argument after it.
std::vector<std::string> for_cli11(const std::vector<std::string>& arguments, const CLI::App& app) {
  std::vector<std::string> words;
  for (const std::string& argument : arguments) {
    const bool bare = argument.starts_with("--") && argument.find('=') == argument.size() - 1;
    words.push_back(bare ? argument.substr(0, argument.size() - 1) : argument);
    const CLI::Option* option = bare ? app.get_option_no_throw(words.back()) : nullptr;
    if (option != nullptr && option->get_expected_max() > 0) words.emplace_back();
    if (argument.starts_with("--v=")) words.pop_back();  // the library's log level
  }
  std::reverse(words.begin(), words.end());
  return words;
}

void apply_preset(Options& options) {
  constexpr double kPrologSeconds = 0.01;
  constexpr double kCheckupSoakSeconds = 20;
  constexpr double kAcceptanceSoakSeconds = 360;
  Selection& selection = options.selection;
  if (selection.soak_each > 0) selection.soak_seconds = 2 * selection.soak_each;  // GEMM and triad
  if (selection.preset == Preset::health &&
      (selection.soak_seconds > 0 || !selection.filter.empty() || !options.drill.text.empty() ||
       !options.memory.empty() || options.destination.resume))
    throw UsageError(
        "--preset=health runs no case, so it takes no filter, --soak, --memory, --inject or "
        "--resume");
  if (selection.preset == Preset::prolog) {
    if (selection.soak_seconds > 0) throw UsageError("--soak does not go with --preset=prolog");
    if (options.pace.is_default) options.pace.min_seconds = kPrologSeconds;
  }
  if (selection.preset == Preset::checkup && !options.sanitizer_mode && selection.soak_seconds == 0)
    selection.soak_seconds = kCheckupSoakSeconds;
  if (selection.preset == Preset::acceptance && !options.sanitizer_mode) {
    selection.rotate = true;
    if (selection.soak_seconds == 0) selection.soak_seconds = kAcceptanceSoakSeconds;
    if (selection.pulse_periods.empty()) selection.pulse_periods = {0.01, 0.1, 1, 4};
  }
  if (selection.soaks_ordinary_cases() && selection.soak_seconds == 0)
    throw UsageError("--rotate and --pulse need --soak=DURATION");
}

std::string flag_meant(const CLI::App& app) {
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
  const std::vector<std::string> unknown = app.remaining();
  return unknown.empty() ? "" : did_you_mean(unknown[0].substr(0, unknown[0].find('=')), known);
}

void settle(Options& options, bool dry_run) {
  apply_preset(options);
  if (dry_run || options.sanitizer_mode) options.pace = {.iterations = 1, .is_default = false};
  Destination& destination = options.destination;
  destination.only_aggregates_shown |= destination.only_aggregates_kept;
  if (destination.resume && (destination.file.empty() || destination.file_format != "json")) {
    throw UsageError("--resume needs --benchmark_out=FILE, in JSON");
  }
  const Drill::Kind drill = options.drill.kind;
  if (!options.validate && drill >= Drill::Kind::wrong && drill <= Drill::Kind::omit) {
    options.drill.kind = Drill::Kind::none;  // no check would see it; the result is still a drill
  }
  Selection& selection = options.selection;
  if (!selection.split.empty()) {
    if (!selection.groups.empty()) throw UsageError("give either --split or --groups");
    selection.groups = "split";
  }
  if (selection.graph && selection.blocking != Blocking::none)
    throw UsageError("a graph cannot wait between its calls: give either --graph or --blocking");
  const Choice<int>& roots = options.selection.roots;
  if (!selection.groups.empty() &&
      (roots.all ||
       std::count(roots.listed.begin(), roots.listed.end(), 0) < std::ssize(roots.listed))) {
    throw UsageError(
        "--root does not go with --groups or --split: each group's first rank is its root");
  }
  options.configuration["rank_time"] = options.mean_over_ranks ? "mean" : "max";
}

Options parse_flags(const std::vector<std::string>& arguments) {
  Options options;
  options.sanitizer_mode = std::getenv("NV_SANITIZER_INJECTION_PORT_BASE") != nullptr;
  bool dry_run = false;
  bool ignored = false;
  CLI::App app("Measures and validates GPUs and interconnects, alone or under mpirun or srun.",
               program_invocation_short_name);
  const bool is_ours = app.get_name() == "assay_bench";
  app.set_version_flag("--version", fmt::format("{}{} {} ({})", app.get_name(),
                                                is_ours ? "" : " with Assay", version(), commit()));
  app.footer(std::string(is_ours ? kExamples : "") +
             "Exit codes: 0 passed, 1 wrong data or a suspect, 2 bad usage, 3 incomplete.");
  app.get_formatter()->column_width(42);
  Flags flags(app, options.configuration);
  add_selection(flags, options);
  add_nccl_calls(flags, options.selection);
  add_measurement(flags, options, dry_run);
  add_job(flags, options);
  add_destination(flags, options.destination, ignored);
  if (!is_ours) app.get_option("--as")->group("");
  try {
    app.parse(for_cli11(arguments, app));
  } catch (const CLI::CallForVersion& request) {
    options.answer = fmt::format("{}\n", request.what());
  } catch (const CLI::Success&) {
    options.answer = app.help();
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{} (see --help){}", error.what(), flag_meant(app)));
  }
  flags.note_toggles();
  settle(options, dry_run);
  return options;
}

}  // namespace

// A filter that is a case's name brings the flags that make the case, unless they were given.
Options parse_options(const std::vector<std::string>& arguments) {
  Options options = parse_flags(arguments);
  const std::optional<CaseName> name = NameFilter(options.selection.filter).named_case();
  if (!name || options.configuration.contains("soak")) return options;
  std::vector<std::string> all = arguments;
  for (const auto& [flag, value] : flags_implied_by(*name)) {
    if (fact_or(options.configuration, flag, "false") == "false")
      all.insert(all.begin(), fmt::format("--{}={}", flag, value));
  }
  try {
    return parse_flags(all);
  } catch (const UsageError&) {
    return options;  // no flag makes that name, but a plain benchmark may have it
  }
}

}  // namespace assay
