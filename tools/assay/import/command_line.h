#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/assay/import/cursor.h"
#include "tools/assay/import/nccl_variables.h"
#include "tools/assay/import/phrases.h"

namespace assay::logs {

// Counts beyond this are taken for garbage.
inline constexpr std::uint64_t kMostRanks = 1U << 24U;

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
  bool has(std::string_view argument) const;

  // The program's name alone, as in a heading or a backtrace.
  bool bare() const { return !launched && arguments.empty(); }
};

// Finds command lines, and keeps those seen since the last run began.
class CommandLines {
 public:
  static void add_openings(Openings& openings);
  bool read(Cursor& at);
  void start_line(std::string_view line) {
    line_ = line;
    launch_.reset();
  }

  // For a run that begins. `taken` is its reader's own mark, so that a command serves one run of
  // each host that it was sent to.
  std::vector<CommandLine> take(std::uint64_t& taken);

  // The program of a full command line that no run has followed, or "".
  std::string unanswered() const;

  NcclVariables variables;

 private:
  static const Phrases<CommandLines>& phrases();
  bool launcher(Cursor& at);
  bool slurm_launcher(Cursor& at);
  bool program(Cursor& at);
  bool variable(Cursor& at);
  bool own_table(Cursor& at);
  void keep(CommandLine command);

  std::vector<CommandLine> pending_;
  std::uint64_t batch_ = 0;
  bool used_ = true;
  std::string_view line_;
  std::string_view word_;                   // from the start of the word being read
  std::optional<std::string_view> launch_;  // from the launcher's flags on
  bool slurm_ = false;
  bool further_part_ = false;
};

// The one command among those that fit a run. Full command lines outrank bare names; where those
// that are left disagree, only what they have in common is returned.
std::optional<CommandLine> sole_command(std::vector<CommandLine> fitting);

}  // namespace assay::logs
