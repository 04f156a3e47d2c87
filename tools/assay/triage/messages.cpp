#include "tools/assay/triage/messages.h"

#include <algorithm>
#include <array>
#include <cstring>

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

template <class Meaning>
struct Rule {
  Meaning meaning;
  Wordings wordings;
};
template <class Meaning>
using Rules = std::initializer_list<Rule<Meaning>>;  // the first that matches counts

template <class Meaning>
std::optional<Meaning> first_rule(Rules<Meaning> rules, bool (*matches)(std::string_view, Wordings),
                                  std::string_view text) {
  const auto* rule =
      std::ranges::find_if(rules, [&](auto& r) { return matches(text, r.wordings); });
  return rule == rules.end() ? std::nullopt : std::optional(rule->meaning);
}

const Rules<Kind> kTitles{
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
const Rules<Stop> kStops{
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
      "Detected possible deadlock"}},
    {Stop::no_summary, {"No CUDA-MEMCHECK results found"}}};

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
  const auto report = [](Kind kind, std::string_view what, std::uint64_t count = 0) {
    return ToolMessage{.type = Type::report, .text = what, .kind = kind, .count = count};
  };
  if (text.starts_with("Race reported between "))
    return ToolMessage{Type::report, "Race", after(text, " access at "), Kind::race};
  if (contains(text, " hazard detected") && contains(text, "Potential "))
    return report(Kind::race, "Race", 1);
  if (text.starts_with("Program hit ") && contains(text, "CUDA API call"))
    return report(is_kernel_fault(text) ? Kind::invalid_access : Kind::api_error, text);
  if (text.starts_with("Leaked ") && contains_any(text, {" at 0x", " with handle"}))
    return report(Kind::leak, "Leak", leading_count(after(text, "Leaked ")));
  const auto kind = first_rule(kTitles, starts_with_any, text);
  if (!kind) return std::nullopt;
  for (const auto* tail : {" at host access", " of size ", " at 0x", " 0x"})
    text = before(text, tail);
  return report(*kind, text);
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
const Rules<JobMessage> kSlurm{
    {{Stop::out_of_memory}, {"oom_kill", "oom-kill", ": Out Of Memory", "memory limit"}},
    {{Stop::timed_out}, {"DUE TO TIME LIMIT", "exceeded its time limit"}},
    {{Stop::cancelled}, {"STEPD TERMINATED"}},
    {{Stop::killed}, {" DUE TO "}},  // preemption, a failed node, a requeue
    {{Stop::killed}, {"Node failure", ": Killed", ": Terminated"}},
    {{Stop::crashed},
     {": Segmentation fault", ": Aborted", ": Bus error", ": Floating point exception",
      ": Illegal instruction"}},
    {{Stop::killed}, {"exit code 137", "exit code 143"}},
    {{Stop::failed, Weight::exit_status}, {"Exited with exit code"}},
    {{Stop::not_attached}, {"execve()"}},
    {{Stop::cancelled},
     {"CANCELLED AT", "Job step aborted", "Force Terminated", "forcing job termination"}},
    {{Stop::cancelled, Weight::explains}, {"Terminating "}},
    {{Stop::failed, Weight::explains}, {"error: Unable to "}}};

// At the start of a line.
const Rules<JobMessage> kOthers{
    {{Stop::out_of_memory}, {"State: OUT_OF_MEMORY", "TERM_MEMLIMIT:", "=>> PBS: job killed: mem"}},
    {{Stop::timed_out},
     {"State: TIMEOUT", "TERM_RUNLIMIT:", "=>> PBS: job killed: walltime",
      "timeout: sending signal", "The user-provided time limit for job execution"}},
    {{Stop::killed},
     {"=>> PBS: job killed", "Command terminated by signal", "=   KILLED BY SIGNAL",
      "APPLICATION TERMINATED WITH THE EXIT STRING",
      "YOUR APPLICATION TERMINATED WITH THE EXIT STRING", "zsh: killed"}},
    {{Stop::failed}, {"MPI_ABORT was invoked"}},
    {{Stop::failed, Weight::exit_status},
     {"=   BAD TERMINATION", "Primary job  terminated normally, but"}}};

// How shells and launchers name the signal that ended a process.
const Rules<Stop> kSignals{{Stop::killed, {"Killed", "Terminated", "Hangup"}},
                           {Stop::timed_out, {"CPU time limit exceeded"}},
                           {Stop::crashed,
                            {"Segmentation fault", "Aborted", "Bus error",
                             "Floating point exception", "Illegal instruction"}}};

// Most lines are the program's own, and trying every rule on each takes ten times as long as
// reading them. Each message that is known here holds one of these runs of four bytes.
bool may_be_a_job_message(std::string_view line) {
  const auto slot = [](const char* four_bytes) {
    std::uint32_t window = 0;
    std::memcpy(&window, four_bytes, sizeof window);
    return window * 0x9e3779b1U >> 17U;
  };
  static const auto known = [&] {
    std::array<bool, std::size_t{1} << 15U> slots{};
    const auto add = [&](Wordings wordings) {
      for (const std::string_view words : wordings) slots[slot(words.data())] = true;
    };
    for (const auto& rule : kOthers) add(rule.wordings);
    for (const auto& rule : kSignals) add(rule.wordings);
    add({"srun", "slurm", "salloc", "*** ", "StepId", "noticed", "exited", "sanitizer",
         "cuda-memcheck"});
    return slots;
  }();
  for (std::size_t i = 0; i + 4 <= line.size(); ++i) {
    if (known[slot(&line[i])]) return true;
  }
  return ends_with_any(line, {"137", "143", "137.", "143."});
}

// Slurm writes in the middle of a line that the program left open. Newer versions omit the name.
std::string_view slurm_part(std::string_view line, std::string_view text) {
  for (const std::string_view name : {"srun: ", "slurmstepd", "salloc: "}) {
    if (const auto at = line.find(name); at != kNowhere) return line.substr(at);
  }
  const bool unnamed = starts_with_any(text, {"error: *** ", "*** JOB ", "*** STEP "}) ||
                       (text.starts_with("error: Detected ") && contains(text, "StepId="));
  return unnamed ? text : std::string_view();
}

// "Killed", "job.sh: line 7: 4242 Killed  ./app", "[1]+  Killed  ./app".
std::optional<Stop> signal_from_shell(std::string_view text) {
  const std::string_view bare =
      text.ends_with("(core dumped)") ? text.substr(0, text.rfind('(')) : text;
  if (const auto signal = first_rule(kSignals, is_one_of, trim(bare))) return signal;
  if (!consume(text, "+")) {  // the job's number went with the prefixes
    text = trim(after(after(text, "line "), ":"));
    if (!starts_with_digit(text)) return std::nullopt;
    text.remove_prefix(leading_digits(text).size());
  }
  return first_rule(kSignals, starts_with_any, trim(text));
}

// "STATUS=137", "exit code: 143", "make: *** [check] Error 137": 128 plus SIGKILL or SIGTERM.
bool is_status_of_a_kill(std::string_view text) {
  if (text.ends_with('.')) text.remove_suffix(1);
  if (!ends_with_any(text, {"137", "143"})) return false;
  text.remove_suffix(3);
  const std::string label = lower_case(text.substr(0, text.find_last_not_of(" =:") + 1));
  return label == "rc" || ends_with_any(label, {"status", "exit code", "exit_code", "exitcode",
                                                "return code", "exit", "] error"});
}

// From anything but Slurm, and without the evidence.
std::optional<JobMessage> other_job_message(std::string_view text) {
  if (const auto message = first_rule(kOthers, starts_with_any, text)) return message;
  // The kernel's log, and Kubernetes.
  if (contains(text, "of memory: Kill") ||
      (text.starts_with("Reason:") && text.ends_with("OOMKilled")))
    return JobMessage{Stop::out_of_memory};
  const bool from_mpirun = starts_with_any(text, {"mpi", "prterun", "orterun"});
  if (from_mpirun && contains(text, " noticed that process rank "))
    return JobMessage{first_rule(kSignals, contains_any, text).value_or(Stop::killed)};
  if (from_mpirun && contains(text, " detected that one or more processes exited"))
    return JobMessage{Stop::failed, Weight::exit_status};
  if (ends_with_any(text, {"sanitizer: command not found", "sanitizer: not found",
                           "cuda-memcheck: command not found"}))
    return JobMessage{Stop::not_attached};
  const auto stop = is_status_of_a_kill(text) ? Stop::killed : signal_from_shell(text);
  return stop ? std::optional(JobMessage{*stop, Weight::decides_at_end}) : std::nullopt;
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
  if (const auto stop = first_rule(kStops, contains_any, text))
    return {.type = Type::stop, .text = text, .stop = *stop};
  if (contains(text, "couldn't find exit code")) return {};  // only ever follows a better message
  if (level == "error" || level == "fatal") return {.type = Type::stop, .text = text};
  return {.type = level.starts_with("warn") ? Type::warning : Type::unknown, .text = text};
}

std::optional<JobMessage> parse_job_message(std::string_view line) {
  if (!may_be_a_job_message(trim(line))) return std::nullopt;
  const std::string_view text = trim(strip_prefixes(line).text);
  const std::string_view slurm = slurm_part(line, text);
  auto message = slurm.empty() ? other_job_message(text) : first_rule(kSlurm, contains_any, slurm);
  if (message) message->evidence = slurm.empty() ? text : trim(slurm);
  return message;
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
