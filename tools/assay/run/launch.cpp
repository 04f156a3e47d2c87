#include <algorithm>
#include <iterator>
#include <sstream>

#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/core/files.h"
#include "support/core/host_name.h"
#include "support/core/results/inference.h"
#include "support/core/results/result_json.h"
#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "support/judge/host_list.h"
#include "tools/assay/results/presentation.h"
#include "tools/assay/run/run.h"
#include "tools/assay/sanitize/supervisor.h"

namespace assay {
namespace {

namespace fs = std::filesystem;
using sanitize::Ending;

constexpr std::string_view kNotStarted = "the run did not start: ";

// Those that making the folder would make, the innermost first.
std::vector<fs::path> missing_folders(fs::path folder) {
  std::vector<fs::path> missing;
  for (std::error_code ignored; !folder.empty() && !fs::exists(folder, ignored);
       folder = folder.parent_path())
    missing.push_back(folder);
  return missing;
}

// "8 GPUs (NVIDIA H200)", or "the host alone, since no GPU driver is installed".
std::string subject_of(const Result& result) {
  std::set<std::string> gpus;
  for (const RankInfo& rank : result.ranks) {
    if (rank.device) gpus.insert(rank.host + fact_or(rank.facts, "uuid"));
  }
  if (!gpus.empty()) {
    return fmt::format("{} ({})", counted(gpus.size(), "GPU"),
                       fact_or(result.ranks.front().facts, "device_name"));
  }
  return "the host alone" +
         (result.unavailable.empty() ? "" : ", since " + result.unavailable.front().reason);
}

// Shows on standard error how far a run is. A terminal gets one line that changes, and a log a line
// at each quarter.
class Progress {
 public:
  void show(const Result& result) {
    if (!result.planned || result.ranks.empty()) return;
    const auto now = std::chrono::steady_clock::now();
    const double planned =
        parse_number<double>(fact_or(result.context.facts, "planned_seconds")).value_or(0);
    if (!start_) {
      start_ = now;
      const std::string line =
          fmt::format("Testing {}: {}. {}{}.", result.ranks.front().host, subject_of(result),
                      counted(*result.planned, "case"),
                      planned > 0 ? ", about " + format_duration(planned) : "");
      std::fprintf(stderr, "%s\n", printable(line).c_str());
    }
    const double elapsed = std::chrono::duration<double>(now - *start_).count();
    const std::string line = fmt::format(
        "{} of {} cases done{}", finished_cases(result).size(), *result.planned,
        planned - elapsed >= 1 ? ", about " + format_duration(planned - elapsed) + " left" : "");
    constexpr double kShortestQuarter = 5;  // seconds
    const int quarters =
        std::min(3, static_cast<int>(elapsed / std::max(planned / 4, kShortestQuarter)));
    if (on_terminal_) {
      std::fprintf(stderr, "\033[K%s\r", line.c_str());
    } else if (std::exchange(quarters_shown_, quarters) < quarters) {
      std::fprintf(stderr, "%s\n", line.c_str());
    }
  }

  void end() const {
    if (start_) std::fputs(on_terminal_ ? "\033[K\n" : "\n", stderr);
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  int quarters_shown_ = 0;
  std::optional<std::chrono::steady_clock::time_point> start_;
};

// Beside the command that pip installed, this program as it was called, or its real file; or else
// on PATH.
std::string bench_program() {
  std::error_code ignored;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const fs::path called = fs::absolute(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
  for (const fs::path& own :
       {fs::path(program_invocation_name), called, fs::read_symlink("/proc/self/exe", ignored)}) {
    const fs::path bench = own.parent_path() / "assay_bench";
    if (bench.is_absolute() && access(bench.c_str(), X_OK) == 0) return bench;
  }
  return "assay_bench";
}

std::vector<std::string> words_of(const BenchCommand& command) {
  std::istringstream launcher(command.launcher);
  std::vector<std::string> words{std::istream_iterator<std::string>(launcher), {}};
  words.push_back(bench_program());
  if (!command.file.empty()) words.push_back("--benchmark_out=" + command.file);
  if (command.file_format != "json")
    words.push_back("--benchmark_out_format=" + command.file_format);
  words.insert(words.end(), command.flags.begin(), command.flags.end());
  return words;
}

// In a prolog, or as one task on each node, MPI would wait for the job's other nodes.
void leave_the_slurm_job() {
  const std::string ranks = variable_or("OMPI_COMM_WORLD_SIZE");
  const std::string tasks = ranks.empty() ? variable_or("SLURM_STEP_TASKS_PER_NODE") : ranks;
  // Several runs would slow each other. Of the tasks of srun --pty, only one has the user's shell.
  if (parse_number<int>(leading_digits(tasks)) > 1 && variable_or("SLURM_PTY_PORT").empty()) {
    throw UsageError(
        "assay run starts the ranks itself: leave out mpirun, or give srun --ntasks-per-node=1");
  }
  if (!ranks.empty()) return;
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (starts_with_any(text, {"PMI_", "PMIX_", "SLURM_"}) &&
        !starts_with_any(text, {"PMIX_MCA_", "PMIX_PREFIX=", "SLURM_CONF="}))
      names.emplace_back(before(text, "="));
  }
  for (const std::string& name : names) unsetenv(name.c_str());
}

// assay_bench's last message. Without one, the first is likeliest to name the cause.
std::string error_in(std::string_view errors) {
  std::string_view error;
  for (std::string_view line : split(errors, '\n')) {
    if (consume(line, "assay_bench: ")) error = line;
    if (error.empty() && line.find_first_not_of("- ") != std::string_view::npos) error = line;
  }
  return std::string(error);
}

std::string how_it_ended(const Ending& ending, const BenchCommand& command,
                         const std::string& error) {
  if (ending.timed_out)
    return fmt::format("the run passed its time limit of {:g} s", command.time_limit_seconds);
  if (ending.interrupted) return "the run was interrupted";
  if (ending.signal != 0) return "assay_bench died of " + sanitize::signal_name(ending.signal);
  return error.empty() ? fmt::format("the run ended with status {}", ending.status) : error;
}

// Empty until there is one.
Result result_so_far(const std::string& file) {
  try {
    return read_result(file);
  } catch (const UsageError&) {
    return {};
  }
}

// Differs once the file has been written or replaced.
std::string stamp_of(const std::string& file) {
  std::error_code ignored;
  // Opening its folder makes NFS forget that the file was absent, since another node may write it.
  const fs::directory_iterator folder(link_target(file).parent_path(), ignored);
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return {};
  return fmt::format("{} {}.{}", status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

// On a full disk the verdict comes from memory, and still names the node.
Measurement not_started(const BenchCommand& command, const std::string& reason,
                        std::string log = {}) {
  Measurement measurement{.error = reason, .log = std::move(log)};
  Result& result = measurement.result;
  for (const std::string& host :
       command.hosts.empty() ? std::vector{host_name()} : expand_host_list(command.hosts)) {
    result.ranks.push_back({static_cast<int>(result.ranks.size()), host});
  }
  result.context.facts = {{"date", sanitize::local_time("%FT%T%z")},
                          {"host_name", result.ranks[0].host}};
  result.checked = true;
  result.stopped = std::string(kNotStarted) + reason;
  // An earlier measurement must neither stand for this run nor be lost.
  const fs::path file = link_target(command.file);
  const fs::path kept = file.parent_path() / ("." + file.filename().string() + ".previous");
  std::error_code absent;
  const Result old = result_so_far(file);
  const bool outranks_kept = old.complete || !old.failures.empty() || !fs::exists(kept, absent);
  if (outranks_kept && !old.stopped.starts_with(kNotStarted)) fs::rename(file, kept, absent);
  write_or_say(command.file, to_json(result));
  return measurement;
}

// A crash or a time-out leaves a result that does not say what happened, or even looks complete.
void note_ending(const Ending& ending, const BenchCommand& command, Measurement& measurement) {
  Result& result = measurement.result;
  bool found_fault = !result.failures.empty() || !result.suspects.empty();
  for (const Row& row : result.rows) {
    for (const Telemetry& gpu : row.telemetry)
      found_fault |= figure_or_zero(gpu.figures, "ecc_uncorrected") > 0;
  }
  if (measurement.code == ExitCode::bad_verdict && !found_fault)
    measurement.code = ExitCode::incomplete;  // a launcher's own failure is status 1 too
  const bool says_why =
      !result.stopped.empty() || (result.complete && (found_fault || result.rows.empty()));
  if (measurement.code != ExitCode::incomplete || (says_why && !ending.timed_out)) return;
  result.complete = false;
  result.stopped = how_it_ended(ending, command, measurement.error);
  write_or_say(command.file, to_json(result));
}

}  // namespace

bool BenchCommand::has_flag(std::string_view name) const {
  return std::ranges::any_of(flags, [&](std::string_view flag) {
    const bool is_off =
        is_one_of(lower_case(after(flag, "=")), {"false", "f", "no", "n", "off", "0"});
    return flag.starts_with("--") && flag.substr(2, flag.find('=') - 2) == name &&
           !(is_off && name != "device");
  });
}

Measurement measure(const BenchCommand& command) {
  if (command.launcher.empty()) leave_the_slurm_job();
  const std::vector<fs::path> made = missing_folders(command.folder);
  std::error_code error;
  if (!command.folder.empty()) fs::create_directories(command.folder, error);
  const auto why = fmt::format("cannot make the folder '{}': {}", command.folder, error.message());
  if (is_disk_full(error.value())) return not_started(command, why);
  if (error) throw UsageError(why);
  if (!command.obstacle.empty()) return not_started(command, command.obstacle);

  const sanitize::Capture output;
  const sanitize::Capture errors;
  const std::string old_stamp = stamp_of(command.file);
  std::size_t errors_shown = 0;
  Progress progress;
  const auto tick = [&] {
    if (command.shows_table) {
      const std::string news = errors.text(errors_shown);
      errors_shown += std::fwrite(news.data(), 1, news.size(), stderr);
    } else if (stamp_of(command.file) != old_stamp) {
      progress.show(result_so_far(command.file));
    }
  };
  const Ending ending = sanitize::Supervisor().run(
      words_of(command), sanitize::deadline_after(command.time_limit_seconds),
      command.shows_table ? STDOUT_FILENO : output.descriptor, {errors.descriptor, true, tick});
  command.shows_table ? tick() : progress.end();

  Measurement measurement{.error = error_in(errors.text()), .log = output.text() + errors.text()};
  const int most =
      static_cast<int>(command.hosts.empty() ? ExitCode::usage : ExitCode::bad_verdict);
  if (ending.signal == 0 && !ending.timed_out && !ending.interrupted && ending.status <= most)
    measurement.code = static_cast<ExitCode>(ending.status);
  if (measurement.code == ExitCode::usage || command.file.empty() ||
      command.file_format != "json" || is_stream(command.file)) {
    for (const fs::path& folder : made) rmdir(folder.c_str());  // if empty, as after bad usage
    return measurement;
  }
  const std::string stamp = stamp_of(command.file);
  if (stamp.empty() || (stamp == old_stamp && !command.has_flag("resume")))
    return not_started(command, how_it_ended(ending, command, measurement.error), measurement.log);
  measurement.result = read_result(command.file);
  note_ending(ending, command, measurement);
  describe_cases(measurement.result);
  return measurement;
}

bool write_or_say(const fs::path& path, const std::string& content) {
  try {
    write_file(path, content);
    return true;
  } catch (const WriteError& error) {
    say(error.what());
    return false;
  }
}

fs::path beside(fs::path result, const char* extension) {
  return result.extension() == ".json" ? result.replace_extension(extension) : result += extension;
}

}  // namespace assay
