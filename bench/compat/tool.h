#pragma once

#include <span>
#include <string>
#include <vector>

#include "bench/compat/tool_command.h"
#include "support/harness/report/result_writer.h"

namespace assay::compat {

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

}  // namespace assay::compat
