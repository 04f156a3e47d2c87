#include <filesystem>
#include <memory>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include "support/core/files.h"
#include "support/core/host_name.h"
#include "support/core/units.h"
#include "tools/assay/check/check.h"
#include "tools/assay/command.h"
#include "tools/assay/report/page.h"
#include "tools/assay/results/presentation.h"
#include "tools/assay/run/run.h"
#include "tools/assay/sanitize/supervisor.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

// Never that of an earlier result, even of a requeued job or one that is now in passed/.
std::string new_result_stem(const std::string& node) {
  const char* job = std::getenv("SLURM_JOB_ID");
  return fmt::format("{}-{}-{}{}", node, sanitize::local_time("%Y%m%d-%H%M%S"),
                     job == nullptr ? "" : fmt::format("job{}-", job), getpid());
}

// Measures this node, and judges it. It throws UsageError before anything on disk has changed.
class NodeRun {
 public:
  void add_flags(CLI::App& app) {
    app.add_option("--out", bench_.folder,
                   "Where the result and report.html go. Default: assay-results")
        ->type_name("FOLDER");
    app.add_option("--benchmark_out", bench_.file,
                   "The result, in place of a new file in that folder")
        ->type_name("FILE")
        ->envname("BENCHMARK_OUT");
    app.add_option("--benchmark_out_format", bench_.file_format)
        ->envname("BENCHMARK_OUT_FORMAT")
        ->group("");
    app.option_defaults()->group("Verdict");
    check_.add_flags(app);
    app.remove_option(app.get_option("RESULTS"));
    output_.add_flags(app, {"text", "json", "hostlist", "prometheus"});
    app.option_defaults()->group("For scripts");
    app.add_option("--time_limit", time_limit_, "End the run after this time")
        ->type_name("SECONDS");
    app.add_option("--launcher", bench_.launcher,
                   "Start the ranks with this, such as 'srun -w n07'")
        ->type_name("COMMAND");
    app.add_option("--hosts", bench_.hosts, "The launcher's hosts, named if it fails")
        ->type_name("LIST");
    app.add_flag("--judge", judges_, "With =false, print and exit as assay_bench does");
    app.add_flag("--slurm_prolog", is_prolog_, "Test the job's GPUs, and fail only to drain");
    app.add_flag("--allow_partial", allows_partial_, "In a prolog, let a partial test pass");
    app.add_option("--metrics", metrics_, "In a prolog, write the node's verdict for Prometheus")
        ->type_name("FILE");
  }

  ExitCode run(const CLI::App& app) {
    choose_bench_flags(app);
    const Output result{.path = bench_.file};
    for (const fs::path& own :
         {fs::path(result.path), beside(result.path, ".txt"), beside(result.path, ".html")}) {
      if (!output_.path.empty() && !result.path.empty() &&
          link_target(output_.path) == link_target(own))
        throw UsageError(fmt::format("-o and --benchmark_out would both write '{}'", own.string()));
    }
    if (fs::exists(result.path)) result.require_usable(check_.criteria_files());
    criteria_ =
        check_.read_criteria(output_, [&](const auto& file, const Result& known_good, bool) {
          if (fs::exists(result.path)) result.require_usable({file});
          page_.add(file, known_good, true);
        });
    const bool only_asks = bench_.has_flag("benchmark_list_tests") || bench_.has_flag("version");
    if (only_asks) bench_.file.clear();
    if (only_asks || !judges_) {
      bench_.shows_table = true;
      const Measurement measurement = measure(bench_);
      if (!measurement.result.ranks.empty()) say("the result is in " + bench_.file);
      return measurement.code;
    }

    if (bench_.file_format != "json" || is_stream(bench_.file))
      throw UsageError("the result must be a JSON file, or it cannot be judged: use assay_bench");
    if (bench_.folder.empty() && bench_.file.empty()) bench_.folder = "assay-results";
    const ExitCode code = is_prolog_ ? test_gpus_of_job() : test_node();
    output_.write(screen_);
    return code;
  }

 private:
  void choose_bench_flags(const CLI::App& app) {
    std::vector<std::string>& flags = bench_.flags = app.remaining();
    bench_.time_limit_seconds = parse_seconds(time_limit_);
    for (const CLI::Option* flag : app.get_options()) {
      if (flag->count() == 0 || flag->get_group() != "Verdict") continue;
      if (bench_.has_flag("as") && flag->check_sname("o")) {  // nccl-tests has an -o too
        flags.insert(flags.end(), {"-o", std::exchange(output_.path, {})});
      } else if (!judges_) {
        throw UsageError(flag->get_name() +
                         " has no effect on a measurement: give it to assay check");
      }
    }
    if (bench_.launcher.empty() && !bench_.has_flag("gpus") && !bench_.has_flag("device") &&
        !bench_.has_flag("as"))
      flags.insert(flags.begin(), "--gpus=auto");
    if (judges_ && !is_prolog_ && !bench_.has_flag("preset") && !bench_.has_flag("as") &&
        !bench_.has_flag("benchmark_filter"))
      flags.insert(flags.begin(), "--preset=checkup");
    if (bench_.has_flag("resume") && bench_.file.empty())
      throw UsageError("--resume needs --benchmark_out=FILE, the result to continue");
    if (!is_prolog_ && (allows_partial_ || !metrics_.empty()))
      throw UsageError("--metrics and --allow_partial need --slurm_prolog");
  }

  void judge(const Measurement& measurement) {
    if (measurement.code == ExitCode::usage) throw UsageError(measurement.error);
    Fleet& fleet = check_.fleet;
    fleet.add(bench_.file, measurement.result);
    assessment_ = assess(fleet, criteria_);
    screen_ = fleet.inventory.size() == 1 ? node_screen(fleet, assessment_) : to_text(assessment_);
    const fs::path log = beside(bench_.file, ".txt");
    std::error_code absent;
    const bool is_the_jobs_log =
        fs::equivalent(log, "/dev/stdout", absent) || fs::equivalent(log, "/dev/stderr", absent);
    if (!is_the_jobs_log) write_or_say(log, measurement.log + '\n' + screen_);
  }

  ExitCode test_node() {
    const fs::path folder = bench_.folder;
    if (bench_.file.empty()) bench_.file = folder / (new_result_stem(host_name()) + ".json");
    const Measurement measurement = measure(bench_);
    judge(measurement);

    page_.add(bench_.file, measurement.result, false);
    const fs::path report = folder.empty() ? beside(bench_.file, ".html") : folder / "report.html";
    const bool has_report = write_or_say(
        report, page_.html("Assay report", check_.fleet, check_.baseline, assessment_));
    if (!has_report) unlink(report.c_str());  // an earlier run's
    if (fs::exists(bench_.file)) screen_ += "Result: " + printable(bench_.file) + '\n';
    if (has_report) screen_ += "Report: " + printable(report.string()) + '\n';
    if (output_.format != "text") screen_ = formatted(check_.fleet, assessment_, output_.format);
    return worse(assessment_.exit_code(), has_report ? ExitCode::passed : ExitCode::incomplete);
  }

  ExitCode test_gpus_of_job() {
    const Prolog prolog{variable_or("SLURMD_NODENAME", host_name()), job_gpus(), bench_.folder};
    if (prolog.gpus.empty() && std::getenv("SLURM_JOB_ID") != nullptr) return ExitCode::passed;
    bench_.folder = prolog.folder / "failed";
    bench_.obstacle = make_visible(prolog.gpus, prolog.node);
    const fs::path stem = bench_.folder / fs::path(new_result_stem(prolog.node));
    ExitCode code = ExitCode::passed;
    fs::path kept;
    // assay_bench repeats what is slow by the built-in ranges. What is slow by the site's own
    // ranges or baseline takes a second run to confirm.
    for (const char* ending : {".json", "-retest.json"}) {
      bench_.file = stem.string() + ending;
      const Measurement measurement = measure(bench_);
      prolog.narrow(criteria_.order, measurement.result);
      judge(measurement);
      code = prolog_exit_code(measurement, assessment_, criteria_, allows_partial_);
      kept = prolog.keep(bench_.file, code == ExitCode::passed);
      if (code != ExitCode::passed || assessment_.verdict != NodeState::suspect) break;
    }
    // The metrics add to the fleet, which the assessment points into.
    if (output_.format != "text") screen_ = formatted(check_.fleet, assessment_, output_.format);
    if (!metrics_.empty()) prolog.write_metrics(metrics_, kept, check_.fleet, criteria_);
    return code;
  }

  BenchCommand bench_;
  CheckRun check_;
  Output output_;
  std::string time_limit_ = "0";
  std::string metrics_;
  bool judges_ = true;
  bool is_prolog_ = false;
  bool allows_partial_ = false;
  Criteria criteria_;
  Assessment assessment_;
  std::string screen_;
  Page page_;
};

}  // namespace

Command add_run(CLI::App& app) {
  const auto run = std::make_shared<NodeRun>();
  app.description("Test this node, and give the verdict");
  app.allow_extras();
  run->add_flags(app);
  app.footer(
      "Every other flag goes to assay_bench (see its --help). The default is --preset=checkup,\n"
      "which takes at most a minute, with one rank for each GPU. It exits as check does.\n\n"
      "Examples:\n"
      "  assay run\n"
      "  assay run --preset=prolog --out=/var/tmp/assay\n"
      "  assay run --preset=acceptance --require=cuda --baseline=golden.json");
  return [run, &app] { return run->run(app); };
}

}  // namespace assay
