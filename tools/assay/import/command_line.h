#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/core/results/result.h"
#include "tools/assay/import/findings.h"
#include "tools/assay/import/phrases.h"

namespace assay::logs {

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
  std::optional<std::string_view> value(char letter, std::string_view name) const;
  std::optional<std::uint64_t> number(char letter, std::string_view name) const;

  // The program's name alone, as in a heading or a backtrace.
  bool bare() const { return !launched && arguments.empty(); }
};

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
  std::vector<CommandLine> take(std::uint64_t& taken);

  // The program of a full command line that no run has followed, or "".
  std::string unanswered() const;

  // Those that take NVLink and shared memory from NCCL, as they hold now.
  Attributes variables() const;
  void end_command() { passing_.clear(); }

 private:
  static const Phrases& phrases();
  bool launcher(Cursor& at);
  bool program(Cursor& at);
  bool variable(Cursor& at);
  bool own_table(Cursor& at);
  void keep(CommandLine command);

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
CommandLine sole_command(std::vector<CommandLine> commands,
                         const std::function<bool(std::string_view program)>& fits);

}  // namespace assay::logs
