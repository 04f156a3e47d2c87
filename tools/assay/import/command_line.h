#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/core/collectives/collective.h"
#include "support/core/results/result.h"
#include "tools/assay/import/findings.h"
#include "tools/assay/import/phrases.h"

namespace assay::logs {

inline bool is_flag(std::string_view word) {
  return (consume(word, "--") || consume(word, "-")) && !word.empty() && is_letter(word[0]);
}

// A benchmark's command line, as a log echoes it.
struct CommandLine {
  std::string program;
  std::vector<std::string> arguments;
  std::optional<int> processes;  // as the launcher's flags give it
  std::uint64_t hosts = 0;       // that those flags name, each of which runs a process at least
  bool launched = false;
  bool parts_differ = false;  // an MPMD launch whose parts have different -d flags
  bool filtered = false;      // piped, or holding a shell variable: the flags may not tell all
  Attributes variables;       // of NCCL

  // The value of "-x V", "-xV", "--long V" or "--long=V".
  std::optional<std::string_view> value(char letter, std::string_view name) const {
    std::optional<std::string_view> found;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      std::string_view rest = arguments[i];
      const bool is_long = consume(rest, "--");
      const std::string_view wanted = is_long ? name : std::string_view(&letter, 1);
      if (wanted.empty() || !(is_long || consume(rest, "-")) || !consume(rest, wanted)) continue;
      if (rest.empty() && i + 1 < arguments.size()) found = arguments[i + 1];
      // Anything else makes another flag, such as -npernode.
      if (!rest.empty() && (is_long ? consume(rest, "=") : !is_letter(rest[0]))) found = rest;
    }
    return found;
  }

  std::optional<std::uint64_t> number(char letter, std::string_view name) const {
    return Cursor(value(letter, name).value_or("")).integer();
  }

  // The program's name alone, as in a heading or a backtrace.
  bool bare() const { return !launched && arguments.empty(); }
};

inline constexpr std::size_t kLongestLaunch = 8192;
inline constexpr std::size_t kMostArguments = 64;
inline constexpr std::size_t kMostPending = 32;

inline std::string_view unquoted(std::string_view word) {
  word.remove_prefix(std::min(word.find_first_not_of("\"'`"), word.size()));
  return word.substr(0, word.find_last_not_of("\"'`;,)") + 1);
}

// Nothing marks the end of a command in a log without line ends, so this takes flags, one value
// for each, and OSU's buffer letters.
inline void read_arguments(Cursor& at, CommandLine& command) {
  bool value_may_follow = false;
  while (command.arguments.size() < kMostArguments) {
    if (trim(at.rest().substr(0, 4)).starts_with('|')) {
      command.filtered = command.filtered || !at.sees("tee");
      return;
    }
    Cursor ahead = at;
    const std::string_view word = unquoted(ahead.word());
    if (word.starts_with('$')) command.filtered = true;
    const bool is_value = value_may_follow && !word.empty() && word != ":" && word[0] != '>';
    if (!is_flag(word) && !is_value && !is_one_of(word, {"D", "H", "M", "MD", "MH"})) return;
    value_may_follow = is_flag(word) && !contains(word, "=");
    command.arguments.emplace_back(word);
    at = ahead;
  }
}

inline void count_processes(std::string_view launch, bool slurm, CommandLine& command) {
  CommandLine flags;
  for (Cursor at(launch); !at.at_line_end();) {
    const std::string_view word = unquoted(at.word());
    if (at.peek() == '#') return;  // output: the launcher belongs to another command
    flags.arguments.emplace_back(is_one_of(word, {"-np", "--np", "--n"}) ? "-n" : word);
  }
  auto count = flags.number('n', "ntasks");
  if (slurm && !flags.value('n', "ntasks")) {
    const auto nodes = flags.number('N', "nodes");
    auto each = flags.number('\0', "ntasks-per-node");
    if (!each) each = flags.number('\0', "tasks-per-node");
    if (nodes && each && *nodes < kMostRanks && *each < kMostRanks) count = *nodes * *each;
  }
  if (count && *count > 0 && *count <= kMostRanks) command.processes = static_cast<int>(*count);
  const std::string_view listed = flags.value('H', "host").value_or("");
  command.hosts = slurm
                      ? std::min<std::uint64_t>(flags.number('N', "nodes").value_or(0), kMostRanks)
                      : static_cast<std::uint64_t>(std::ranges::count(listed, ',')) + 1;
}

inline void add_part(CommandLine& whole, const CommandLine& part) {
  const bool counted = whole.processes && part.processes &&
                       static_cast<std::uint64_t>(*whole.processes) < kMostRanks;
  whole.processes = counted ? std::optional(*whole.processes + *part.processes) : std::nullopt;
  if (whole.value('d', "accelerator") != part.value('d', "accelerator")) whole.parts_differ = true;
}

// Finds command lines, and keeps those seen since the last run began.
class CommandLines : public PhraseReader {
 public:
  CommandLines() : PhraseReader(phrases()) {}

  void start_line(std::string_view line) {
    line_ = line;
    launch_.reset();
  }

  // For a run that begins. `taken` is its reader's own mark, so that a command serves one run of
  // each host that it was sent to.
  std::vector<CommandLine> take(std::uint64_t& taken) {
    if (taken == batch_) return {};
    taken = batch_;
    used_ = true;
    return pending_;
  }

  // The program of a full command line that no run has followed, or "".
  std::string unanswered() const {
    if (used_) return {};
    const auto full = std::ranges::find_if_not(pending_, &CommandLine::bare);
    return full == pending_.end() ? "" : full->program;
  }

  // Those that take NVLink and shared memory from NCCL, as they hold now.
  Attributes variables() const {
    Attributes variables = passing_;
    variables.insert(exported_.begin(), exported_.end());
    return variables;
  }

  void end_command() { passing_.clear(); }

 private:
  static const Phrases& phrases() {
    using C = CommandLines;
    static const Phrases table{
        {&C::launcher, {"mpirun", "mpiexec", "orterun", "prterun", "aprun", "srun", "flux run"}},
        {&C::program,
         {"osu_", "all_reduce", "all_gather", "alltoall", "reduce", "broadcast", "gather",
          "scatter", "sendrecv", "hypercube", "cuda-stream", "hip-stream", "omp-stream",
          "stream_test"}},
        {&C::own_table, {"produced this table,"}},
        {&C::variable, {"NCCL_P2P_DISABLE", "NCCL_P2P_LEVEL", "NCCL_SHM_DISABLE"}}};
    return table;
  }

  bool launcher(Cursor& at) {
    if (!is_blank(at.peek()) && contains(at.word(), ":")) return false;  // "srun: error"
    launch_ = at.rest();
    slurm_ = phrase().take_any({"srun", "flux"});
    further_part_ = false;
    return true;
  }

  bool program(Cursor& at) {
    const std::string_view word = phrase().rest();
    while (is_name_character(at.peek())) at.advance(1);
    std::string_view name = word.substr(0, word.size() - at.rest().size());
    if (!at.at_cell_end() && at.peek() != ';') return false;  // a folder, a file or a backtrace
    if (name.ends_with("_mpi")) name.remove_suffix(4);
    CommandLine command{std::string(name.substr(0, kMostArguments))};
    if (find_collective(Library::nccl, name) != nullptr && at.sees("-b")) {
      command.program += "_perf";  // as wrapper scripts echo it
    } else if (!name.ends_with("_perf") && !name.starts_with("osu_") && !contains(name, "stream")) {
      return false;
    }
    read_arguments(at, command);
    command.variables = variables();
    if (launch_ && launch_->size() - word.size() < kLongestLaunch) {
      command.launched = true;
      count_processes(launch_->substr(0, launch_->size() - word.size()), slurm_, command);
    }
    if (!command.bare()) end_command();
    if (command.launched && further_part_ && !pending_.empty()) {
      add_part(pending_.back(), command);
    } else {
      keep(command);
    }
    further_part_ = command.launched && at.take(":");
    launch_ = further_part_ ? std::optional(at.rest()) : std::nullopt;
    return true;
  }

  bool variable(Cursor& at) {
    constexpr std::size_t kReach = 200;       // a log may be one long line
    constexpr std::size_t kLongestValue = 3;  // a digit, or a level such as NVL
    if (is_name_character(at.peek())) return false;
    const std::string key(phrase().name());
    std::string_view head = line_.substr(0, line_.size() - phrase().rest().size());
    head.remove_prefix(head.size() - std::min(head.size(), kReach));
    Cursor tail = at;
    const bool from_nccl = tail.take("set by environment to");
    // A script's comment. A root's prompt looks the same, but is followed by the command.
    if (!from_nccl && trim(head).starts_with('#') && !Cursor(tail).find("_perf", 1000)) return true;
    head.remove_prefix(head.find_last_of(";&") + 1);  // leaves the shell's command that names it
    if (contains(head, "unset ")) {
      exported_.erase(key);
      return true;
    }
    const bool spaced = head.ends_with("env ");  // setenv, and MPICH's -genv and -env
    if (!tail.take("=") && !from_nccl && !spaced) return true;
    tail.take_any({"\"", "'"});
    const std::string_view value = tail.name();
    if (value.empty() || value.size() > kLongestValue) return true;
    const bool listed = head.empty() && tail.at_line_end();  // as `env` prints it
    const bool lasts = listed || contains_any(head, {"setenv ", "declare -x "}) ||
                       (contains(head, "export ") && !contains(head, "-export "));
    passing_.erase(key);
    (lasts && !from_nccl ? exported_ : passing_)[key] = value;
    return true;
  }

  // assay_bench --as states its command, which replaces any that the log has echoed.
  void own_table() { used_ = true; }

  void keep(CommandLine command) {
    if (used_) {
      pending_.clear();
      ++batch_;
      used_ = false;
    }
    if (pending_.size() == kMostPending) pending_.erase(pending_.begin());
    pending_.push_back(std::move(command));
  }

  std::vector<CommandLine> pending_;
  std::uint64_t batch_ = 0;
  bool used_ = true;
  std::string_view line_;
  std::optional<std::string_view> launch_;  // from the launcher's flags on
  bool slurm_ = false;
  bool further_part_ = false;
  Attributes exported_;  // variables that the shell exports
  Attributes passing_;   // for the next command or run only
};

// The one command that fits a run, or an empty one. Full command lines outrank bare names; where
// those that are left disagree, only what they have in common is returned.
inline CommandLine sole_command(std::vector<CommandLine> commands,
                                const std::function<bool(std::string_view program)>& fits) {
  std::erase_if(commands, [&](const CommandLine& command) { return !fits(command.program); });
  if (!std::ranges::all_of(commands, &CommandLine::bare))
    std::erase_if(commands, std::mem_fn(&CommandLine::bare));
  if (commands.empty()) return {};
  CommandLine common = commands.back();
  for (const CommandLine& other : commands) {
    if (other.program != common.program) return {};
    if (other.processes != common.processes) common.processes.reset();
    if (other.variables != common.variables) common.variables.clear();
    common.hosts = std::min(common.hosts, other.hosts);
    if (other.arguments != common.arguments) {
      common.arguments.clear();
      common.filtered = true;
    }
  }
  return common;
}

}  // namespace assay::logs
