#include <fstream>
#include <memory>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include "support/core/files.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "tools/assay/command.h"
#include "tools/assay/results/presentation.h"
#include "tools/assay/sanitize/invocation.h"
#include "tools/assay/sanitize/rendezvous.h"
#include "tools/assay/triage/triage.h"

namespace assay::sanitize {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using triage::Stop;

// After one rank's command has failed, the others may be waiting for it for ever.
constexpr auto kWaitAfterFailure = 10s;

fs::path default_folder(const Placement& placement) {
  const fs::path root = "sanitize-logs";
  if (placement.ranks > 1) return root / (placement.job.empty() ? "job" : placement.job);
  return root / fmt::format("{}-{}", local_time("%Y%m%d-%H%M%S"), getpid());
}

// What only the supervisor knows is added to a tool's log, so that `assay triage` comes to the same
// verdict later. Throws WriteError.
void note(const std::string& log, std::string_view key, const auto& value) {
  std::ifstream old(log);
  const bool mid_line = old.seekg(-1, std::ios::end) && old.get() != '\n';
  std::ofstream file(log, std::ios::app);
  file << fmt::format("{}{} {}{}: {}\n", mid_line ? "\n" : "", triage::kMarker, triage::kNotePrefix,
                      key, value);
  file.close();
  if (!file) throw WriteError(fmt::format("cannot write '{}'", log));
}

// One rank's part in the job.
class Session {
 public:
  explicit Session(const Options& options)
      : options_(options),
        deadline_(deadline_after(parse_seconds(options.timeout))),
        vendor_(triage::VendorCode::load(options.verdict.vendor_files)),
        folder_(options.log_dir.empty() ? default_folder(placement_) : fs::path(options.log_dir)),
        invocation_(options, placement_) {
    std::vector<std::string> inputs = options.verdict.vendor_files;
    inputs.push_back(invocation_.program);
    // The report may be meant for the folder that is about to be made.
    const Output& output = options.verdict.output;
    const auto whole = [](const fs::path& path) { return fs::absolute(path).lexically_normal(); };
    if (!output.path.empty() && whole(output.path).remove_filename() == whole(folder_ / "")) {
      make_folder();
    }
    output.require_usable(inputs);
    make_folder();
  }

  ExitCode run() {
    Supervisor supervisor;
    for (const std::string& tool : invocation_.tools) {
      // Stands for the tool until it starts, in case the job is killed first.
      unlink(log_of(tool, rank_).c_str());
      note(log_of(tool, rank_), name_of(Stop::unchecked), tool + " did not start");
    }
    Rendezvous rendezvous(folder_, placement_);
    bool succeeded = true;
    for (const std::string& tool : invocation_.tools) {
      succeeded = run_tool(tool, supervisor) && succeeded;
      if (supervisor.stop_request() != 0 || Clock::now() >= deadline_) break;
    }
    const std::vector<int> ranks =
        rendezvous.finish(supervisor, (succeeded ? deadline_ : Clock::now()) + kWaitAfterFailure);
    if (ranks.empty()) return ExitCode::passed;  // the rank that reported exits with the verdict
    const ExitCode code = report(ranks);
    rendezvous.reported();
    return code;
  }

 private:
  std::string log_of(const std::string& tool, int rank) const {
    return folder_ / (placement_.rank ? fmt::format("{}.rank{}.log", tool, rank) : tool + ".log");
  }

  void make_folder() const {
    std::error_code error;
    fs::create_directories(folder_, error);
    if (error) {
      throw UsageError(fmt::format("cannot make the folder '{}' for the logs: {} (see --log_dir)",
                                   folder_.string(), error.message()));
    }
    require_writable(log_of(invocation_.tools.front(), rank_));
  }

  // Empty if the command succeeded.
  std::optional<triage::Cause> failure_of(const std::string& tool, const Ending& ending,
                                          int stop_request) const {
    if (ending.timed_out)
      return {{Stop::timed_out,
               fmt::format("{} reached the time limit (--timeout={})", tool, options_.timeout)}};
    if (ending.interrupted)
      return {{Stop::killed, tool + " was stopped by " + signal_name(stop_request)}};
    const int signal =
        ending.signal != 0 ? ending.signal : ending.status - 128;  // as shells give it
    const bool killed = signal == SIGKILL || signal == SIGTERM;
    if (ending.signal != 0)
      return {
          {killed ? Stop::killed : Stop::crashed, tool + " was ended by " + signal_name(signal)}};
    if (ending.status == 0) return std::nullopt;
    return {{killed ? Stop::killed : Stop::failed,
             fmt::format("the command ended with status {} under {}", ending.status, tool)}};
  }

  // Says whether the command succeeded.
  bool run_tool(const std::string& tool, Supervisor& supervisor) {
    const std::string log = log_of(tool, rank_);
    if (rank_ == 0) say(fmt::format("running {}, log in {}", tool, log));
    // The program's own output must not end up inside the JSON.
    const Output& output = options_.verdict.output;
    const bool json_on_stdout =
        output.format == "json" && (output.path.empty() || output.path == "/dev/stdout");
    const std::uint64_t earlier_kills = groups_.out_of_memory_kills();
    unlink(log.c_str());
    const Ending ending = supervisor.run(invocation_.words(tool, log, vendor_.names_to_skip()),
                                         deadline_, json_on_stdout ? STDERR_FILENO : STDOUT_FILENO);
    note(log, "tool", tool);
    if (placement_.rank) note(log, "ranks", placement_.ranks);
    if (options_.skip_libraries) note(log, "libraries", "skipped");
    note(log, "peak_memory_bytes", ending.peak_memory);
    if (const auto limit = job_memory_limit(groups_)) note(log, "memory_limit_bytes", *limit);
    const auto failure = failure_of(tool, ending, supervisor.stop_request());
    if (!failure) return true;
    note(log, name_of(failure->stop), failure->evidence);
    if (groups_.out_of_memory_kills() > earlier_kills)
      note(log, name_of(Stop::out_of_memory),
           "the kernel counted an oom_kill in this job's control group");
    return false;
  }

  ExitCode report(const std::vector<int>& ranks) const {
    triage::Triage triage(vendor_);
    for (const int rank : ranks) {
      for (const std::string& tool : invocation_.tools) {
        try {
          LineReader reader(log_of(tool, rank));
          triage.read(reader);
        } catch (const UsageError& error) {
          // A rank that is still running may have written nothing.
          triage.add_cause(Stop::no_summary, error.what());
        }
      }
    }
    triage::Outcome outcome = triage.outcome();
    if (std::ssize(ranks) < placement_.ranks) {
      outcome.notes.insert(
          outcome.notes.begin(),
          fmt::format("this covers only rank {} of {}; the others did not write to "
                      "the same folder",
                      number_ranges(ranks), placement_.ranks));
    }
    VerdictFlags flags = options_.verdict;
    fs::path file = flags.output.path;
    if (ranks.front() != 0 && !file.empty() && !is_stream(file)) {
      const std::string extension = file.extension().string();
      flags.output.path = file.replace_extension(fmt::format("rank{}{}", ranks.front(), extension));
    }
    return flags.report(outcome);
  }

  const Options& options_;
  Clock::time_point deadline_;
  Placement placement_ = find_placement();
  int rank_ = placement_.rank.value_or(0);
  ControlGroups groups_;
  triage::VendorCode vendor_;
  fs::path folder_;
  Invocation invocation_;
};

// From the kernel, because CLI11 takes an argument such as "[1,2]" for a list and splits it.
std::vector<std::string> words_after_separator() {
  std::ifstream arguments("/proc/self/cmdline");
  std::vector<std::string> words;
  std::string word;
  while (std::getline(arguments, word, '\0') && word != "--") continue;
  while (std::getline(arguments, word, '\0')) words.push_back(word);
  return words;
}

}  // namespace
}  // namespace assay::sanitize

namespace assay {

Command add_sanitize(CLI::App& app) {
  const auto options = std::make_shared<sanitize::Options>();
  app.description("Run a CUDA program under compute-sanitizer and say what the logs mean");
  const CLI::Option* const parsed =
      app.add_option("COMMAND", options->command, "After --: the program and its arguments");
  app.add_option("--tool", options->tools,
                 "A list of memcheck, racecheck, initcheck and synccheck, or all")
      ->type_name("LIST")
      ->capture_default_str();
  app.add_flag("--skip_libraries", options->skip_libraries, "Leave vendor kernels uninstrumented");
  app.add_option("--timeout", options->timeout, "For all tools together: 90, 30m, 2h; 0 for none")
      ->type_name("TIME")
      ->capture_default_str();
  app.add_option("--log_dir", options->log_dir,
                 "Where the logs go; by default a new folder in ./sanitize-logs")
      ->type_name("FOLDER");
  app.add_option("--sanitizer", options->sanitizer, "The compute-sanitizer to use")
      ->type_name("PATH");
  app.add_option("--sanitizer_flag", options->sanitizer_flags,
                 "Pass a flag on, as in --sanitizer_flag=--padding=32; may be repeated")
      ->type_name("FLAG")
      ->allow_extra_args(false);
  options->verdict.add_to(app);
  app.footer(
      "Verdicts: errors (exit 1), incomplete (3), library_only (0), clean (0).\n\n"
      "Examples:\n"
      "  assay sanitize --tool=all -- ./app --size 64\n"
      "  srun -n 8 assay sanitize --tool=racecheck --skip_libraries --timeout=20m -- ./app\n"
      "  mpirun -n 2 assay sanitize --format=json -o verdict.json -- ./app");
  return [options, parsed] {
    options->command = sanitize::words_after_separator();
    if (options->command.empty() || parsed->results().empty() ||
        parsed->results().front() != options->command.front()) {
      throw UsageError("put the command after --, as in: assay sanitize --tool=all -- ./app 64");
    }
    return sanitize::Session(*options).run();
  };
}

}  // namespace assay
