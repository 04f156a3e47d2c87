#include "tools/assay/import/command_line.h"

#include <algorithm>

#include "support/core/collectives/collective.h"
#include "support/core/text.h"

namespace assay::logs {
namespace {

constexpr std::size_t kLongestLaunch = 8192;
constexpr std::size_t kMostArguments = 64;
constexpr std::size_t kMostPending = 32;

std::string_view unquoted(std::string_view word) {
  const auto first = word.find_first_not_of("\"'`");
  if (first == std::string_view::npos) return {};
  word.remove_prefix(first);
  return word.substr(0, word.find_last_not_of("\"'`;,)") + 1);
}

bool is_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' &&
         (is_letter(word[1]) || (word.size() > 2 && word[1] == '-' && is_letter(word[2])));
}

bool is_buffer_letter(std::string_view word) {
  return word == "D" || word == "H" || word == "M" || word == "MD" || word == "MH";
}

// Nothing marks the end of a command in a log without line ends, so this takes flags, one value
// for each, and OSU's buffer letters.
void read_arguments(Cursor& at, CommandLine& command) {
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
    if (!is_flag(word) && !is_value && !is_buffer_letter(word)) return;
    value_may_follow = is_flag(word) && !contains(word, "=");
    command.arguments.emplace_back(word);
    at = ahead;
  }
}

void count_processes(std::string_view launch, bool slurm, CommandLine& command) {
  CommandLine flags;
  for (Cursor at(launch); !at.at_line_end();) {
    const std::string_view word = unquoted(at.word());
    if (at.peek() == '#') return;  // output: the launcher belongs to another command
    const bool total = word == "-np" || word == "--np" || word == "--n";
    flags.arguments.emplace_back(total ? "-n" : word);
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

void add_part(CommandLine& whole, const CommandLine& part) {
  const bool counted = whole.processes && part.processes &&
                       static_cast<std::uint64_t>(*whole.processes) < kMostRanks;
  whole.processes = counted ? std::optional(*whole.processes + *part.processes) : std::nullopt;
  if (whole.value('d', "accelerator") != part.value('d', "accelerator")) whole.parts_differ = true;
}

}  // namespace

std::optional<std::string_view> CommandLine::value(char letter, std::string_view name) const {
  std::optional<std::string_view> found;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view flag = arguments[i];
    if (!is_flag(flag)) continue;
    const bool is_long = flag[1] == '-';
    if (is_long ? flag.substr(2, flag.find('=') - 2) != name : flag[1] != letter) continue;
    const std::string_view joined = flag.substr(is_long ? 2 + name.size() : 2);
    if (joined.empty()) {
      if (i + 1 < arguments.size()) found = arguments[i + 1];
    } else if (is_long) {
      found = joined.substr(1);
    } else if (!is_letter(joined[0])) {  // else another flag, such as -npernode
      found = joined;
    }
  }
  return found;
}

std::optional<std::uint64_t> CommandLine::number(char letter, std::string_view name) const {
  return Cursor(value(letter, name).value_or("")).integer();
}

bool CommandLine::has(std::string_view argument) const {
  return std::ranges::find(arguments, argument) != arguments.end();
}

const Phrases<CommandLines>& CommandLines::phrases() {
  using C = CommandLines;
  static constexpr Phrases<C> kPhrases{{"mpirun", &C::launcher},
                                       {"mpiexec", &C::launcher},
                                       {"orterun", &C::launcher},
                                       {"prterun", &C::launcher},
                                       {"aprun", &C::launcher},
                                       {"srun", &C::slurm_launcher},
                                       {"flux run", &C::slurm_launcher},
                                       {"osu_", &C::program},
                                       {"all_reduce", &C::program},
                                       {"all_gather", &C::program},
                                       {"alltoall", &C::program},
                                       {"reduce", &C::program},
                                       {"broadcast", &C::program},
                                       {"gather", &C::program},
                                       {"scatter", &C::program},
                                       {"sendrecv", &C::program},
                                       {"hypercube", &C::program},
                                       {"cuda-stream", &C::program},
                                       {"hip-stream", &C::program},
                                       {"omp-stream", &C::program},
                                       {"stream_test", &C::program},
                                       {"produced this table,", &C::own_table},
                                       {"NCCL_P2P_DISABLE", &C::variable},
                                       {"NCCL_P2P_LEVEL", &C::variable},
                                       {"NCCL_SHM_DISABLE", &C::variable}};
  return kPhrases;
}

void CommandLines::add_openings(Openings& openings) { phrases().add_to(openings); }

bool CommandLines::read(Cursor& at) {
  word_ = at.rest();
  return phrases().read(*this, at);
}

bool CommandLines::launcher(Cursor& at) {
  if (!is_blank(at.peek()) && contains(at.word(), ":")) return false;  // "srun: error"
  launch_ = at.rest();
  slurm_ = false;
  further_part_ = false;
  return true;
}

bool CommandLines::slurm_launcher(Cursor& at) {
  if (!launcher(at)) return false;
  slurm_ = true;
  return true;
}

bool CommandLines::program(Cursor& at) {
  while (is_name_character(at.peek())) at.advance(1);
  std::string_view name = word_.substr(0, word_.size() - at.rest().size());
  if (!at.at_cell_end() && at.peek() != ';') return false;  // a folder, a file or a backtrace
  if (name.ends_with("_mpi")) name.remove_suffix(4);
  CommandLine command{std::string(name.substr(0, kMostArguments))};
  if (find_collective(Library::nccl, name) != nullptr && at.sees("-b")) {
    command.program += "_perf";  // as wrapper scripts echo it
  } else if (!name.ends_with("_perf") && !name.starts_with("osu_") && !contains(name, "stream")) {
    return false;
  }
  read_arguments(at, command);
  command.variables = variables.current();
  if (launch_ && launch_->size() - word_.size() < kLongestLaunch) {
    command.launched = true;
    count_processes(launch_->substr(0, launch_->size() - word_.size()), slurm_, command);
  }
  if (!command.bare()) variables.end_command();
  if (command.launched && further_part_ && !pending_.empty()) {
    add_part(pending_.back(), command);
  } else {
    keep(command);
  }
  further_part_ = command.launched && at.take(":");
  launch_ = further_part_ ? std::optional(at.rest()) : std::nullopt;
  return true;
}

bool CommandLines::variable(Cursor& at) {
  constexpr std::size_t kReach = 200;  // a log may be one long line
  if (is_name_character(at.peek())) return false;
  const std::string_view before = line_.substr(0, line_.size() - word_.size());
  variables.read(before.substr(before.size() - std::min(before.size(), kReach)),
                 word_.substr(0, word_.size() - at.rest().size()), at);
  return true;
}

// assay_bench --as states its command, which replaces any that the log has echoed.
bool CommandLines::own_table(Cursor& /*at*/) {
  used_ = true;
  return true;
}

void CommandLines::keep(CommandLine command) {
  if (used_) {
    pending_.clear();
    ++batch_;
    used_ = false;
  }
  if (pending_.size() == kMostPending) pending_.erase(pending_.begin());
  pending_.push_back(std::move(command));
}

std::string CommandLines::unanswered() const {
  if (used_) return {};
  const auto full = std::ranges::find_if_not(pending_, &CommandLine::bare);
  return full == pending_.end() ? "" : full->program;
}

std::vector<CommandLine> CommandLines::take(std::uint64_t& taken) {
  if (taken == batch_) return {};
  taken = batch_;
  used_ = true;
  return pending_;
}

std::optional<CommandLine> sole_command(std::vector<CommandLine> fitting) {
  if (!std::ranges::all_of(fitting, &CommandLine::bare)) {
    std::erase_if(fitting, [](const CommandLine& command) { return command.bare(); });
  }
  if (fitting.empty()) return std::nullopt;
  CommandLine common = fitting.back();
  for (const CommandLine& other : fitting) {
    if (other.program != common.program) return std::nullopt;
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
