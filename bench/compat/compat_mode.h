#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/harness/report/result_writer.h"

// assay_bench in place of another program: its flags in, its table out. See docs/moving-over.md.
namespace assay::compat {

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
