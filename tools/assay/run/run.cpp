#include "tools/assay/run/run.h"

#include <filesystem>

#include <fmt/core.h>
#include <unistd.h>

#include "support/core/files.h"
#include "support/core/text.h"
#include "tools/assay/run/job_gpus.h"
#include "tools/assay/run/progress.h"
#include "tools/assay/run/prolog.h"
#include "tools/assay/run/screen.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

// Makes folders, and takes back those that stay empty, as they do after bad usage.
class NewFolders {
 public:
  NewFolders() = default;
  NewFolders(const NewFolders&) = delete;
  NewFolders& operator=(const NewFolders&) = delete;
  ~NewFolders() {
    for (const fs::path& folder : made_) rmdir(folder.c_str());
  }

  void make(const fs::path& folder) {
    std::error_code error;
    for (fs::path path = folder; !path.empty() && !fs::exists(path, error);
         path = path.parent_path())
      made_.push_back(path);
    fs::create_directories(folder, error);
    if (!error) return;
    const std::string reason =
        fmt::format("cannot make the folder '{}': {}", folder.string(), error.message());
    if (is_disk_full(error.value())) throw Unavailable(reason);
    throw UsageError(reason);
  }

 private:
  std::vector<fs::path> made_;  // the innermost first
};

// Never that of an earlier result, even of a requeued job or one that is now in passed/.
std::string new_result_name(const std::string& node) {
  const char* job = std::getenv("SLURM_JOB_ID");
  return fmt::format("{}-{}-{}{}.json", node, local_time("%Y%m%d-%H%M%S"),
                     job == nullptr ? "" : fmt::format("job{}-", job), getpid());
}

void add_default_flags(BenchCommand& bench, bool with_preset) {
  if (bench.launcher.empty() && !bench.has_flag("gpus") && !bench.has_flag("device"))
    bench.flags.insert(bench.flags.begin(), "--gpus=auto");
  if (with_preset && !bench.has_flag("preset") && !bench.has_flag("benchmark_filter"))
    bench.flags.insert(bench.flags.begin(), "--preset=checkup");
}

// A verdict is still shown when a file beside the result cannot be written.
bool write_or_say(const fs::path& path, const std::string& content) {
  try {
    write_file(path, content);
    return true;
  } catch (const WriteError& error) {
    say(error.what());
    return false;
  }
}

ExitCode only_measure(BenchCommand bench) {
  bench.shows_table = true;
  if (bench.has_flag("benchmark_list_tests") || bench.has_flag("version")) bench.file.clear();
  const Measurement measurement = measure(bench);
  if (measurement.code != ExitCode::usage && !measurement.result.ranks.empty())
    say("the result is in " + bench.file);
  return measurement.code;
}

Measurement measure_into(const fs::path& folder, const BenchCommand& bench, const Prolog* prolog,
                         NewFolders& folders) {
  if (bench.file_format != "json" || is_stream(bench.file))
    throw UsageError("the result must be a JSON file, or it cannot be judged: use assay_bench");
  try {
    if (!folder.empty()) folders.make(folder);
    if (prolog != nullptr && !prolog->gpus.empty()) make_visible(prolog->gpus, prolog->node);
  } catch (const Unavailable& lack) {
    return not_started(bench, lack.what());
  }
  Progress progress(bench.file);
  Measurement measurement = measure(bench, [&] { progress.update(); });
  progress.end();
  if (measurement.code == ExitCode::usage) throw UsageError(measurement.error);
  return measurement;
}

ExitCode run_prolog(RunOptions& options, Judge& judge) {
  const char* name = std::getenv("SLURMD_NODENAME");
  const Prolog prolog{name == nullptr ? own_host_name() : name, job_gpus(), options.folder};
  if (prolog.gpus.empty() && std::getenv("SLURM_JOB_ID") != nullptr) return ExitCode::passed;
  fs::path file = prolog.folder / "failed" / new_result_name(prolog.node);
  options.bench.file = file;
  NewFolders folders;
  const Measurement measurement = measure_into(file.parent_path(), options.bench, &prolog, folders);

  Fleet fleet;
  fleet.ranges = judge.ranges;
  fleet.add(file, measurement.result);
  judge.criteria.order = prolog.own_part_of(judge.criteria.order, measurement.result);
  const Assessment assessment = assess(fleet, judge.criteria);
  const ExitCode code =
      prolog_exit_code(measurement, assessment, judge.criteria, options.allows_partial);
  const std::string screen = node_screen(measurement.result, fleet, assessment);
  write_or_say(fs::path(file).replace_extension(".txt"), measurement.log + '\n' + screen);
  file = prolog.keep(file, code == ExitCode::passed);
  if (!options.metrics.empty())
    prolog.write_metrics(options.metrics, file, measurement.result, judge.ranges, judge.criteria);
  judge.show(assessment, screen);
  return code;
}

}  // namespace

ExitCode run_node(RunOptions options, Judge judge) {
  BenchCommand& bench = options.bench;
  add_default_flags(bench, options.judges && !options.is_prolog);
  if (bench.has_flag("resume") && bench.file.empty())
    throw UsageError("--resume needs --benchmark_out=FILE, the result to continue");
  if (!options.judges || bench.has_flag("benchmark_list_tests") || bench.has_flag("version"))
    return only_measure(bench);
  if (options.folder.empty() && bench.file.empty()) options.folder = "assay-results";
  if (options.is_prolog) return run_prolog(options, judge);

  const fs::path folder = options.folder;
  if (bench.file.empty()) bench.file = folder / new_result_name(own_host_name());
  const auto beside = [&](const char* extension) {
    fs::path file = bench.file;
    return file.extension() == ".json" ? file.replace_extension(extension) : file += extension;
  };
  NewFolders folders;
  const Measurement measurement = measure_into(folder, bench, nullptr, folders);

  Fleet fleet;
  fleet.ranges = judge.ranges;
  fleet.add(bench.file, measurement.result);
  const Assessment assessment = assess(fleet, judge.criteria);
  judge.page.add(bench.file, measurement.result, false);
  const fs::path report = folder.empty() ? beside(".html") : folder / "report.html";
  std::string screen = node_screen(measurement.result, fleet, assessment);
  write_or_say(beside(".txt"), measurement.log + '\n' + screen);
  const bool has_report =
      write_or_say(report, judge.page.html("Assay report", fleet, judge.baseline, assessment));
  if (!has_report) unlink(report.c_str());  // an earlier run's
  if (fs::exists(bench.file)) screen += "Result: " + printable(bench.file) + '\n';
  if (has_report) screen += "Report: " + printable(report.string()) + '\n';
  judge.show(assessment, screen);
  return has_report ? assessment.exit_code() : worse(assessment.exit_code(), ExitCode::incomplete);
}

}  // namespace assay
