#include "tools/assay/triage/job_message.h"

#include <algorithm>
#include <array>
#include <span>

#include "support/core/text.h"
#include "tools/assay/logs/line_prefix.h"
#include "tools/assay/triage/scan.h"

namespace assay::triage {
namespace {

struct Rule {
  std::string_view words;
  Stop stop;
  Weight weight = Weight::decides;
};

// Anywhere in a line of srun or slurmstepd. The first that matches counts.
constexpr auto kSlurm = std::to_array<Rule>({
    {"oom_kill", Stop::out_of_memory},
    {"oom-kill", Stop::out_of_memory},
    {": Out Of Memory", Stop::out_of_memory},
    {"memory limit", Stop::out_of_memory},
    {"DUE TO TIME LIMIT", Stop::timed_out},
    {"exceeded its time limit", Stop::timed_out},
    {"STEPD TERMINATED", Stop::cancelled},
    {" DUE TO ", Stop::killed},  // preemption, a failed node, a requeue
    {"Node failure", Stop::killed},
    {": Killed", Stop::killed},
    {": Terminated", Stop::killed},
    {": Segmentation fault", Stop::crashed},
    {": Aborted", Stop::crashed},
    {": Bus error", Stop::crashed},
    {": Floating point exception", Stop::crashed},
    {": Illegal instruction", Stop::crashed},
    {"exit code 137", Stop::killed},
    {"exit code 143", Stop::killed},
    {"Exited with exit code", Stop::failed, Weight::exit_status},
    {"execve()", Stop::not_attached},
    {"CANCELLED AT", Stop::cancelled},
    {"Job step aborted", Stop::cancelled},
    {"Force Terminated", Stop::cancelled},
    {"forcing job termination", Stop::cancelled},
    {"Terminating ", Stop::cancelled, Weight::explains},
    {"error: Unable to ", Stop::failed, Weight::explains},
});

// At the start of a line.
constexpr auto kOthers = std::to_array<Rule>({
    {"State: OUT_OF_MEMORY", Stop::out_of_memory},
    {"State: TIMEOUT", Stop::timed_out},
    {"TERM_MEMLIMIT:", Stop::out_of_memory},
    {"TERM_RUNLIMIT:", Stop::timed_out},
    {"=>> PBS: job killed: walltime", Stop::timed_out},
    {"=>> PBS: job killed: mem", Stop::out_of_memory},
    {"=>> PBS: job killed", Stop::killed},
    {"timeout: sending signal", Stop::timed_out},
    {"The user-provided time limit for job execution", Stop::timed_out},
    {"Command terminated by signal", Stop::killed},
    {"=   KILLED BY SIGNAL", Stop::killed},
    {"APPLICATION TERMINATED WITH THE EXIT STRING", Stop::killed},
    {"YOUR APPLICATION TERMINATED WITH THE EXIT STRING", Stop::killed},
    {"MPI_ABORT was invoked", Stop::failed},
    {"=   BAD TERMINATION", Stop::failed, Weight::exit_status},
    {"Primary job  terminated normally, but", Stop::failed, Weight::exit_status},
});

// How shells and launchers name the signal that ended a process.
constexpr auto kSignals = std::to_array<Rule>({
    {"Killed", Stop::killed},
    {"Terminated", Stop::killed},
    {"Hangup", Stop::killed},
    {"CPU time limit exceeded", Stop::timed_out},
    {"Segmentation fault", Stop::crashed},
    {"Aborted", Stop::crashed},
    {"Bus error", Stop::crashed},
    {"Floating point exception", Stop::crashed},
    {"Illegal instruction", Stop::crashed},
});

// Most lines are the program's own, and trying every rule on each takes ten times as long as
// reading them. Each message that is known here holds one of these runs of four bytes.
class Sieve {
 public:
  constexpr Sieve() {
    for (const Rule& rule : kOthers) add(rule.words);
    for (const Rule& rule : kSignals) add(rule.words);
    for (const std::string_view words :
         {"srun", "slurm", "salloc", "*** ", "StepId", "Kill", "noticed", "exited",
          "zsh:", "sanitizer", "cuda-memcheck"}) {
      add(words);
    }
  }

  constexpr bool passes(std::string_view line) const {
    std::uint32_t window = 0;
    for (const char c : line) {
      window = pushed(window, c);
      if (known_[slot(window)]) return true;
    }
    line.remove_prefix(line.size() - std::min<std::size_t>(line.size(), 6));
    return has(line, "137") || has(line, "143");
  }

 private:
  static constexpr std::uint32_t pushed(std::uint32_t window, char c) {
    return window << 8U | static_cast<unsigned char>(c);
  }
  static constexpr std::size_t slot(std::uint32_t window) { return window * 0x9e3779b1U >> 17U; }

  constexpr void add(std::string_view words) {
    std::uint32_t window = 0;
    for (const char c : words.substr(0, 4)) window = pushed(window, c);
    known_[slot(window)] = true;
  }

  std::array<bool, std::size_t{1} << 15U> known_{};
};
constexpr Sieve kSieve;

const Rule* contained(std::span<const Rule> rules, std::string_view text) {
  for (const Rule& rule : rules) {
    if (has(text, rule.words)) return &rule;
  }
  return nullptr;
}

const Rule* leading(std::span<const Rule> rules, std::string_view text) {
  for (const Rule& rule : rules) {
    if (text.starts_with(rule.words.front()) && text.starts_with(rule.words)) return &rule;
  }
  return nullptr;
}

// Slurm writes in the middle of a line that the program left open. Newer versions omit the name.
std::string_view slurm_part(std::string_view line, std::string_view text) {
  for (const std::string_view name : {"srun: ", "slurmstepd", "salloc: "}) {
    if (const auto at = line.find(name); at != kNowhere) return line.substr(at);
  }
  const bool unnamed = text.starts_with("error: *** ") || text.starts_with("*** JOB ") ||
                       text.starts_with("*** STEP ") ||
                       (text.starts_with("error: Detected ") && has(text, "StepId="));
  return unnamed ? text : std::string_view();
}

std::optional<JobMessage> from_mpirun(std::string_view text) {
  if (!text.starts_with("mpi") && !text.starts_with("prterun") && !text.starts_with("orterun")) {
    return std::nullopt;
  }
  if (has(text, " noticed that process rank ")) {
    const Rule* signal = contained(kSignals, text);
    return JobMessage{signal != nullptr ? signal->stop : Stop::killed, Weight::decides, text};
  }
  if (!has(text, " detected that one or more processes exited")) return std::nullopt;
  return JobMessage{Stop::failed, Weight::exit_status, text};
}

// "Killed", "job.sh: line 7: 4242 Killed  ./app", "[1]+  Killed  ./app", "zsh: killed  ./app".
std::optional<JobMessage> from_shell(std::string_view text) {
  if (const Rule* signal = leading(kSignals, text)) {
    const std::string_view rest = trim(text.substr(signal->words.size()));
    if (rest.empty() || rest == "(core dumped)") {
      return JobMessage{signal->stop, Weight::decides_at_end, text};
    }
  }
  if (text.starts_with("zsh: killed")) return JobMessage{Stop::killed, Weight::decides, text};
  if (text.ends_with("sanitizer: command not found") || text.ends_with("sanitizer: not found") ||
      text.ends_with("cuda-memcheck: command not found")) {
    return JobMessage{Stop::not_attached, Weight::decides, text};
  }
  std::string_view rest;
  if (text.starts_with('+')) {  // the job's number went with the prefixes
    rest = text.substr(1);
  } else if (has(text, "line ")) {
    rest = trim(after(after(text, "line "), ":"));
    if (!starts_with_digit(rest)) return std::nullopt;
    rest.remove_prefix(leading_digits(rest).size());
  }
  const Rule* signal = leading(kSignals, trim(rest));
  if (signal == nullptr) return std::nullopt;
  return JobMessage{signal->stop, Weight::decides_at_end, text};
}

// "STATUS=137", "exit code: 143", "make: *** [check] Error 137": 128 plus SIGKILL or SIGTERM.
std::optional<JobMessage> from_status(std::string_view text) {
  std::string_view head = text.ends_with('.') ? text.substr(0, text.size() - 1) : text;
  if (!head.ends_with("137") && !head.ends_with("143")) return std::nullopt;
  head.remove_suffix(3);
  const std::string label = lower_case(head.substr(0, head.find_last_not_of(" =:") + 1));
  for (const std::string_view word :
       {"status", "exit code", "exit_code", "exitcode", "return code", "exit", "] error"}) {
    if (label.ends_with(word) || label == "rc") {
      return JobMessage{Stop::killed, Weight::decides_at_end, text};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<JobMessage> parse_job_message(std::string_view line) {
  if (!kSieve.passes(line)) return std::nullopt;
  const std::string_view text = trim(strip_prefixes(line).text);
  if (const std::string_view slurm = slurm_part(line, text); !slurm.empty()) {
    const Rule* rule = contained(kSlurm, slurm);
    if (rule == nullptr) return std::nullopt;
    return JobMessage{rule->stop, rule->weight, trim(slurm)};
  }
  if (const Rule* rule = leading(kOthers, text)) return JobMessage{rule->stop, rule->weight, text};
  // The kernel's log, and Kubernetes.
  if (has(text, "of memory: Kill") ||
      (text.starts_with("Reason:") && text.ends_with("OOMKilled"))) {
    return JobMessage{Stop::out_of_memory, Weight::decides, text};
  }
  if (const auto message = from_mpirun(text)) return message;
  if (const auto message = from_shell(text)) return message;
  return from_status(text);
}

std::optional<int> ranks_launched(std::string_view line) {
  const auto tool = line.find("compute-sanitizer");
  if (tool == std::string_view::npos) return std::nullopt;
  const std::string_view launch = line.substr(0, tool);
  if (!has(launch, "srun ") && !has(launch, "mpirun ") && !has(launch, "mpiexec "))
    return std::nullopt;
  for (const std::string_view flag : {" -np ", " -n ", " -n", " --ntasks=", " --ntasks "}) {
    const auto at = launch.rfind(flag);
    if (at == std::string_view::npos) continue;
    if (const auto count = parse_number<int>(leading_digits(launch.substr(at + flag.size()))))
      return count;
  }
  return std::nullopt;
}

}  // namespace assay::triage
