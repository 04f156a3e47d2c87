#include "tools/assay/run/run_command.h"

#include <memory>

#include <CLI/CLI.hpp>

#include "support/core/files.h"
#include "support/core/units.h"
#include "tools/assay/check/check_command.h"
#include "tools/assay/run/run.h"

namespace assay {
namespace {

struct RunCommand {
  RunOptions options;
  CheckRun check;
  Output output;
  std::string time_limit = "0";
};

void add_flags_for_scripts(CLI::App& app, RunCommand& command) {
  RunOptions& options = command.options;
  for (CLI::Option* flag :
       {app.add_option("--time_limit", command.time_limit, "End the run after this time")
            ->type_name("SECONDS"),
        app.add_option("--launcher", options.bench.launcher,
                       "Start the ranks with this, such as 'srun -w n07'")
            ->type_name("COMMAND"),
        app.add_option("--hosts", options.bench.hosts, "The launcher's hosts, named if it fails")
            ->type_name("LIST"),
        app.add_flag("--judge", options.judges, "With =false, print and exit as assay_bench does"),
        app.add_flag("--slurm_prolog", options.is_prolog,
                     "Test the job's GPUs, and fail only to drain"),
        app.add_flag("--allow_partial", options.allows_partial, "There, let a partial test pass"),
        app.add_option("--metrics", options.metrics,
                       "There, write all GPUs' verdict for Prometheus")
            ->type_name("FILE")}) {
    flag->group("For scripts");
  }
}

ExitCode run_command(RunCommand& command) {
  RunOptions& options = command.options;
  Output& output = command.output;
  options.bench.time_limit_seconds = parse_seconds(command.time_limit);
  if (options.bench.has_flag("as") && !output.path.empty()) {  // nccl-tests has an -o too
    options.bench.flags.insert(options.bench.flags.end(), {"-o", std::exchange(output.path, {})});
  }
  if (!output.path.empty() && link_target(output.path) == link_target(options.bench.file))
    throw UsageError("-o and --benchmark_out name the same file");
  Page page;
  const Criteria criteria = command.check.read_criteria(
      output, [&](const std::string& file, const Result& result, bool in_baseline) {
        page.add(file, result, in_baseline);
      });
  const auto show = [&](const Assessment& assessment, const std::string& screen) {
    output.write(output.format == "text" ? screen : formatted(assessment, output.format));
  };
  return run_node(options,
                  {criteria, command.check.fleet().ranges, command.check.baseline(), page, show});
}

}  // namespace

Command add_run(CLI::App& app) {
  const auto command = std::make_shared<RunCommand>();
  BenchCommand& bench = command->options.bench;
  app.description("Test this node, and give the verdict");
  app.allow_extras();
  app.add_option("--out", command->options.folder,
                 "Where the result and report.html go. Default: assay-results")
      ->type_name("FOLDER");
  app.add_option("--benchmark_out", bench.file, "The result, in place of a new file in that folder")
      ->type_name("FILE")
      ->envname("BENCHMARK_OUT");
  app.add_option("--benchmark_out_format", bench.file_format)
      ->envname("BENCHMARK_OUT_FORMAT")
      ->group("");
  command->check.add_flags(app);
  app.remove_option(app.get_option("RESULTS"));
  command->output.add_flags(app, {"text", "json", "hostlist", "prometheus"});
  add_flags_for_scripts(app, *command);
  app.footer(
      "Every other flag goes to assay_bench (see its --help). The default is --preset=checkup,\n"
      "which takes at most a minute, with one rank for each GPU. The exit code is that of "
      "check.\n\n"
      "Examples:\n"
      "  assay run\n"
      "  assay run --preset=prolog --out=/var/tmp/assay\n"
      "  assay run --preset=acceptance --require=cuda --baseline=golden.json");
  return [command, &app] {
    command->options.bench.flags = app.remaining();
    return run_command(*command);
  };
}

}  // namespace assay
