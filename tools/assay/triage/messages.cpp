#include "tools/assay/triage/messages.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "support/core/scan.h"
#include "support/core/text.h"
#include "tools/assay/logs/line_reader.h"

namespace assay::triage {
namespace {

using Type = ToolMessage::Type;

// What starts each line below a report's title.
constexpr auto kDetails = std::to_array<std::pair<std::string_view, Type>>({
    {"Host Frame:", Type::host_frame},
    {"in ", Type::module},
    {"at ", Type::location},
    {"Saved host backtrace", Type::backtrace},
    {"Device Frame:", Type::device_frame},
    {kNotePrefix, Type::note},
});

const Wordings kIgnoredDetails{"by thread",  "Address ",      "Access to ",
                               "and is ",    "Current Value", "Uninitialized access ",
                               "Not written"};

struct Rule {
  Stop stop;
  Wordings wordings;
  Weight weight = Weight::decides;
};
using Rules = std::initializer_list<Rule>;  // the first that matches counts

struct Title {
  Kind kind;
  Wordings wordings;
};

template <class Entry>
const Entry* first_rule(std::initializer_list<Entry> rules,
                        bool (*matches)(std::string_view, Wordings), std::string_view text) {
  const Entry* rule =
      std::ranges::find_if(rules, [&](auto& r) { return matches(text, r.wordings); });
  return rule == rules.end() ? nullptr : rule;
}

const std::initializer_list<Title> kTitles{
    {Kind::invalid_access,
     {"Invalid __", "Invalid managed ", "Invalid Managed ", "Invalid Address Space", "Invalid PC",
      "Fatal UVM ", "Hardware exception", "Out-of-range ", "Misaligned ", "Illegal instruction",
      "Illegal Instruction", "Warp illegal ", "Warp Illegal ", "Hardware Stack Overflow",
      "Stack overflow", "Malloc/Free ", "Use-after-free", "Use-before-alloc", "Free-before-alloc"}},
    {Kind::race, {"Potential invalid __shared__"}},  // a block of the cluster may not be running
    {Kind::uninitialized, {"Uninitialized __", "Host API "}},
    {Kind::unused_memory, {"Unused memory in allocation"}},
    {Kind::barrier, {"Barrier error detected", "Deadlock detected in "}},
    {Kind::api_error, {"CUDA API Error", "CUDA API Warning"}}};

// The tool's messages about itself and its target, wherever they stand in the line.
const Rules kStops{
    {Stop::crashed, {"process didn't terminate successfully"}},
    {Stop::failed, {"Target application returned an error"}},
    {Stop::not_attached,
     {"terminated before first instrumented", "Target application doesn't exist",
      "Device not supported", "debugger interface", "debugging features are disabled",
      "anitizer will be disabled", "No attachable process", "Could not connect to target",
      "injection library", "Error launching target app", "unsupported driver version",
      "Error: Initialization failed", "Memcheck initialization failed"}},
    {Stop::unchecked,
     {"Internal Sanitizer ", "Internal Memcheck ", "Internal error", "errors were not printed",
      "error was not printed", "records have been dropped", "Maximum number of hazards reached",
      "Results might be incorrect", "records might be incomplete",
      "not supported by the selected tool", "Leakcheck will be disabled",
      "Detected possible deadlock"}}};

// The count that starts the text. The tool groups digits as the locale does: 4,092 or 4.092.
constexpr std::uint64_t leading_count(std::string_view text) {
  constexpr std::uint64_t kLargest = UINT64_MAX >> 16U;
  std::uint64_t count = 0;
  for (const char c : text) {
    if (c == ',' || c == '.' || c == '\'') continue;
    if (!is_digit(c) || count > kLargest) break;
    count = count * 10 + static_cast<std::uint64_t>(c - '0');
  }
  return count;
}

std::optional<ToolMessage> parse_detail(std::string_view text) {
  for (const auto& [words, type] : kDetails) {
    if (consume(text, words)) return ToolMessage{.type = type, .text = text};
  }
  if (starts_with_any(text, kIgnoredDetails)) return ToolMessage{};
  if (text.starts_with("and ") && contains(text, " access at ")) {
    text = after(text, " access at ");
    const auto bracket = text.rfind(" [");
    const bool counted = bracket != kNowhere && contains(text.substr(bracket), " hazard");
    return ToolMessage{.type = Type::other_access,
                       .text = counted ? text.substr(0, bracket) : text,
                       .count = counted ? leading_count(text.substr(bracket + 2)) : 0};
  }
  if (starts_with_any(text, {"Read Thread", "Write Thread"})) {
    return ToolMessage{.type = Type::hazard_access, .text = after(text, " at ")};
  }
  return std::nullopt;
}

// "Error: ", "WARN:" and their like. Returns the level in lower case.
std::string consume_level(std::string_view& text) {
  const auto colon = text.substr(0, 8).find(':');
  std::string level = colon == kNowhere ? "" : lower_case(text.substr(0, colon));
  if (!is_one_of(level, {"error", "fatal", "warn", "warning", "info"})) return "";
  text = trim(text.substr(colon + 1));
  return level;
}

// After one of these the context is lost: a kernel faulted, and no caller can handle that.
bool is_kernel_fault(std::string_view title) {
  const std::uint64_t code = leading_count(after(title, "(error "));
  return code == 700 || code == 710 || (code >= 714 && code <= 719) ||
         contains_any(title, {"illegal memory access", "unspecified launch failure"});
}

std::optional<ToolMessage> parse_title(std::string_view text) {
  ToolMessage report{.type = Type::report, .kind = Kind::race};
  if (text.starts_with("Race reported between ")) {
    report.text = "Race";
    report.location = after(text, " access at ");
  } else if (contains(text, " hazard detected") && contains(text, "Potential ")) {
    report.text = "Race";
    report.count = 1;
  } else if (text.starts_with("Program hit ") && contains(text, "CUDA API call")) {
    report.kind = is_kernel_fault(text) ? Kind::invalid_access : Kind::api_error;
    report.text = text;
  } else if (text.starts_with("Leaked ") && contains_any(text, {" at 0x", " with handle"})) {
    report.kind = Kind::leak;
    report.text = "Leak";
    report.count = leading_count(after(text, "Leaked "));
  } else {
    const Title* title = first_rule(kTitles, starts_with_any, text);
    if (title == nullptr) return std::nullopt;
    report.kind = title->kind;
    report.text = text;
    for (const auto* tail : {" at host access", " of size ", " at 0x", " 0x"}) {
      report.text = before(report.text, tail);
    }
  }
  return report;
}

std::optional<ToolMessage> parse_summary(std::string_view text) {
  if (consume(text, "ERROR SUMMARY: ") && starts_with_digit(text) && contains(text, " error") &&
      !contains(text, "not printed")) {
    return ToolMessage{.type = Type::summary, .count = leading_count(text)};
  }
  if (consume(text, "RACECHECK SUMMARY: ") && starts_with_digit(text) && contains(text, ")")) {
    const std::uint64_t displayed = leading_count(text);
    const std::uint64_t found = leading_count(after(text, "(")) + leading_count(after(text, ", "));
    return ToolMessage{
        .type = Type::summary, .count = displayed, .unprinted = found - std::min(found, displayed)};
  }
  if (consume(text, "LEAK SUMMARY: ")) {
    return ToolMessage{.type = Type::leak_summary, .count = leading_count(text)};
  }
  return std::nullopt;
}

// Anywhere in a line of srun or slurmstepd.
const Rules kSlurm{
    {Stop::out_of_memory, {"oom_kill", "oom-kill", ": Out Of Memory", "memory limit"}},
    {Stop::timed_out, {"DUE TO TIME LIMIT", "exceeded its time limit"}},
    {Stop::cancelled, {"STEPD TERMINATED"}},
    {Stop::killed, {" DUE TO "}},  // preemption, a failed node, a requeue
    {Stop::killed, {"Node failure", ": Killed", ": Terminated"}},
    {Stop::crashed,
     {": Segmentation fault", ": Aborted", ": Bus error", ": Floating point exception",
      ": Illegal instruction"}},
    {Stop::killed, {"exit code 137", "exit code 143"}},
    {Stop::failed, {"Exited with exit code"}, Weight::exit_status},
    {Stop::not_attached, {"execve()"}},
    {Stop::cancelled,
     {"CANCELLED AT", "Job step aborted", "Force Terminated", "forcing job termination"}},
    {Stop::cancelled, {"Terminating "}, Weight::explains},
    {Stop::failed, {"error: Unable to "}, Weight::explains}};

// At the start of a line.
const Rules kOthers{
    {Stop::out_of_memory, {"State: OUT_OF_MEMORY", "TERM_MEMLIMIT:", "=>> PBS: job killed: mem"}},
    {Stop::timed_out,
     {"State: TIMEOUT", "TERM_RUNLIMIT:", "=>> PBS: job killed: walltime",
      "timeout: sending signal", "The user-provided time limit for job execution"}},
    {Stop::killed,
     {"=>> PBS: job killed", "Command terminated by signal", "=   KILLED BY SIGNAL",
      "APPLICATION TERMINATED WITH THE EXIT STRING",
      "YOUR APPLICATION TERMINATED WITH THE EXIT STRING", "zsh: killed"}},
    {Stop::failed, {"MPI_ABORT was invoked"}},
    {Stop::failed,
     {"=   BAD TERMINATION", "Primary job  terminated normally, but"},
     Weight::exit_status}};

// How shells and launchers name the signal that ended a process.
const Rules kSignals{{Stop::killed, {"Killed", "Terminated", "Hangup"}},
                     {Stop::timed_out, {"CPU time limit exceeded"}},
                     {Stop::crashed,
                      {"Segmentation fault", "Aborted", "Bus error", "Floating point exception",
                       "Illegal instruction"}}};

// Most lines are the program's own, and trying every rule on each takes ten times as long as
// reading them. Each message that is known here holds one of these runs of four bytes.
class Sieve {
 public:
  Sieve() noexcept {
    for (const Rule& rule : kOthers) add(rule.wordings);
    for (const Rule& rule : kSignals) add(rule.wordings);
    add({"srun", "slurm", "salloc", "*** ", "StepId", "noticed", "exited", "sanitizer",
         "cuda-memcheck"});
  }

  bool passes(std::string_view line) const {
    std::uint32_t window = 0;
    for (const char c : line) {
      window = pushed(window, c);
      if (known_[slot(window)]) return true;
    }
    line.remove_prefix(line.size() - std::min<std::size_t>(line.size(), 6));
    return contains_any(line, {"137", "143"});
  }

 private:
  static constexpr std::uint32_t pushed(std::uint32_t window, char c) {
    return window << 8U | static_cast<unsigned char>(c);
  }
  static constexpr std::size_t slot(std::uint32_t window) { return window * 0x9e3779b1U >> 17U; }

  void add(Wordings wordings) {
    for (const std::string_view words : wordings)
      known_[slot(std::accumulate(words.begin(), words.begin() + 4, 0U, pushed))] = true;
  }

  std::array<bool, std::size_t{1} << 15U> known_{};
};
const Sieve kSieve;

// Slurm writes in the middle of a line that the program left open. Newer versions omit the name.
std::string_view slurm_part(std::string_view line, std::string_view text) {
  for (const std::string_view name : {"srun: ", "slurmstepd", "salloc: "}) {
    if (const auto at = line.find(name); at != kNowhere) return line.substr(at);
  }
  const bool unnamed = starts_with_any(text, {"error: *** ", "*** JOB ", "*** STEP "}) ||
                       (text.starts_with("error: Detected ") && contains(text, "StepId="));
  return unnamed ? text : std::string_view();
}

std::optional<JobMessage> from_mpirun(std::string_view text) {
  if (!starts_with_any(text, {"mpi", "prterun", "orterun"})) return std::nullopt;
  if (contains(text, " noticed that process rank ")) {
    const Rule* signal = first_rule(kSignals, contains_any, text);
    return JobMessage{signal != nullptr ? signal->stop : Stop::killed, Weight::decides, text};
  }
  if (!contains(text, " detected that one or more processes exited")) return std::nullopt;
  return JobMessage{Stop::failed, Weight::exit_status, text};
}

// "Killed", "job.sh: line 7: 4242 Killed  ./app", "[1]+  Killed  ./app".
std::optional<JobMessage> from_shell(std::string_view text) {
  const bool dumped = text.ends_with("(core dumped)");
  if (const Rule* signal =
          first_rule(kSignals, is_one_of, trim(dumped ? text.substr(0, text.rfind('(')) : text)))
    return JobMessage{signal->stop, Weight::decides_at_end, text};
  if (text.ends_with("sanitizer: command not found") || text.ends_with("sanitizer: not found") ||
      text.ends_with("cuda-memcheck: command not found")) {
    return JobMessage{Stop::not_attached, Weight::decides, text};
  }
  std::string_view rest;
  if (text.starts_with('+')) {  // the job's number went with the prefixes
    rest = text.substr(1);
  } else if (contains(text, "line ")) {
    rest = trim(after(after(text, "line "), ":"));
    if (!starts_with_digit(rest)) return std::nullopt;
    rest.remove_prefix(leading_digits(rest).size());
  }
  const Rule* signal = first_rule(kSignals, starts_with_any, trim(rest));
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

ToolMessage parse_tool_message(std::string_view text) {
  if (text.empty()) return {.type = Type::blank};
  if (text.ends_with("===")) return {};  // a program's heading
  if (const auto detail = parse_detail(text)) return *detail;
  if (starts_with_any(text, {"COMPUTE-SANITIZER", "CUDA-MEMCHECK"})) return {.type = Type::banner};
  if (const auto summary = parse_summary(text)) return *summary;
  std::string_view body = text;
  const std::string level = consume_level(body);
  if (const auto report = parse_title(body)) return *report;
  if (const Rule* rule = first_rule(kStops, contains_any, text))
    return {.type = Type::stop, .text = text, .stop = rule->stop};
  if (text.starts_with("No CUDA-MEMCHECK results found")) {
    return {.type = Type::stop, .text = text, .stop = Stop::no_summary};
  }
  if (contains(text, "couldn't find exit code")) return {};  // only ever follows a better message
  if (level == "error" || level == "fatal") return {.type = Type::stop, .text = text};
  return {.type = level.starts_with("warn") ? Type::warning : Type::unknown, .text = text};
}

std::optional<JobMessage> parse_job_message(std::string_view line) {
  if (!kSieve.passes(line)) return std::nullopt;
  const std::string_view text = trim(strip_prefixes(line).text);
  if (const std::string_view slurm = slurm_part(line, text); !slurm.empty()) {
    const Rule* rule = first_rule(kSlurm, contains_any, slurm);
    if (rule == nullptr) return std::nullopt;
    return JobMessage{rule->stop, rule->weight, trim(slurm)};
  }
  if (const Rule* rule = first_rule(kOthers, starts_with_any, text))
    return JobMessage{rule->stop, rule->weight, text};
  // The kernel's log, and Kubernetes.
  if (contains(text, "of memory: Kill") ||
      (text.starts_with("Reason:") && text.ends_with("OOMKilled"))) {
    return JobMessage{Stop::out_of_memory, Weight::decides, text};
  }
  if (const auto message = from_mpirun(text)) return message;
  if (const auto message = from_shell(text)) return message;
  return from_status(text);
}

std::optional<int> ranks_launched(std::string_view line) {
  const std::string_view launch = before(line, "compute-sanitizer");
  if (launch.size() == line.size() || !contains_any(launch, {"srun ", "mpirun ", "mpiexec "}))
    return std::nullopt;
  for (const std::string_view flag : {" -np ", " -n ", " -n", " --ntasks=", " --ntasks "}) {
    const auto at = launch.rfind(flag);
    if (at == kNowhere) continue;
    if (const auto count = parse_number<int>(leading_digits(launch.substr(at + flag.size()))))
      return count;
  }
  return std::nullopt;
}

}  // namespace assay::triage
