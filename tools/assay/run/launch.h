#pragma once

// Runs assay_bench so that, however it ends, there is a result that names the node and says so.

#include <functional>
#include <string>
#include <vector>

#include "support/core/errors.h"
#include "support/core/results/result.h"

namespace assay {

struct BenchCommand {
  std::string launcher;  // such as "srun --nodelist=n07"; empty to run it here
  std::string hosts;     // where the launcher runs it, as a host list
  std::vector<std::string> flags;
  std::string file;  // of the result
  std::string file_format = "json";
  double time_limit_seconds = 0;  // 0 for none
  bool shows_table = false;       // its output goes to ours, and not to the log

  bool has_flag(std::string_view name) const;  // as "--name" or "--name=value"
};

struct Measurement {
  ExitCode code = ExitCode::incomplete;  // Assay's own, whatever the launcher made of it
  std::string error;                     // its last message
  std::string log;
  Result result{};  // empty after bad usage, or if the file is not JSON
};

// Given `hosts`, a refusal is theirs and no bad usage: the script has tried the flags before.
Measurement measure(const BenchCommand& command, const std::function<void()>& on_tick = {});

// Records a run that could not be tried.
Measurement not_started(const BenchCommand& command, const std::string& reason);

std::string own_host_name();
std::string local_time(const char* format);  // now, by strftime
void say(std::string_view text);             // one line on standard error

}  // namespace assay
