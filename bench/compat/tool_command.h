#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/core/errors.h"
#include "support/harness/report/display.h"

// assay_bench in place of another program: its flags in, its table out. See docs/moving-over.md.
namespace assay::compat {

struct ToolFlag {
  char letter;             // a control character, if it has only a long form
  const char* name;        // its long form, if it has one
  std::string_view value;  // as --help shows it; empty for a switch, and "[=...]" if optional
  std::string_view help;
  // With `instead`, the flag is refused unless its value is `harmless`.
  std::string_view instead;
  std::string_view harmless;
};

// Another program's command line, and the flags of assay_bench that it comes to.
// Everything here throws UsageError.
class ToolCommand {
 public:
  // Takes the tool's flags, and those of Assay's own that leave the table its shape. `words` start
  // with the program as it was called.
  ToolCommand(std::string program, std::span<const ToolFlag> flags, std::vector<std::string> words);

  const std::string& program() const { return program_; }
  const std::vector<std::string>& operands() const { return operands_; }
  bool has(char letter) const { return values_.contains(letter); }
  std::string text(char letter, std::string_view otherwise) const;
  std::uint64_t number(char letter, std::uint64_t otherwise, std::uint64_t least = 0,
                       std::uint64_t most = std::uint64_t{1} << 40U) const;

  UsageError refusal(char letter, std::string_view instead) const;
  void refuse_any(std::string_view letters, std::string_view why) const;
  void refuse_operands() const;
  void require_one_process() const;

  // Sets a flag of assay_bench, for the tool's flag `letter`. Without that one it is a default.
  void set(const std::string& own_flag, const std::string& value, char letter = '\0');
  std::vector<std::string> own_arguments() const;

  std::string line() const;  // without Assay's own flags, and in one spelling

 private:
  std::string spelling(char letter) const;
  void take(char letter, const char* value);

  std::string program_;
  std::span<const ToolFlag> flags_;
  std::map<char, std::string> values_;
  std::vector<std::string> operands_;
  std::map<std::string, std::string> own_;
};

// Programs that share their flags and their table.
struct Tool {
  std::vector<std::string> programs;
  std::span<const ToolFlag> flags;
  std::string_view example;                // of the arguments
  MakeDisplay (*translate)(ToolCommand&);  // sets Assay's flags in the command
};

Tool nccl_tests();
Tool osu();
Tool nvidia_stream();
Tool simple_cublas();
Tool perftest();

struct CompatMode {
  std::vector<std::string> arguments;  // of assay_bench
  MakeDisplay display;
  std::string help;  // if it was asked for; nothing runs then
};

std::vector<std::string> tool_names();

// `command` starts with the program. Empty unless that has a tool's name, or --as gives one.
// Throws UsageError, which names the equivalent of a flag that is refused.
std::optional<CompatMode> compat_mode_for(const std::vector<std::string>& command);

}  // namespace assay::compat
