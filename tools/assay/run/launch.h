#pragma once

// Runs assay_bench so that, however it ends, there is a result that names the node and says so.

#include <filesystem>
#include <string>
#include <vector>

#include "support/core/errors.h"
#include "support/core/results/result.h"

namespace assay {

struct BenchCommand {
  std::string launcher;  // such as "srun --nodelist=n07"; empty to run it here
  std::string hosts;     // where the launcher runs it, as a host list
  std::vector<std::string> flags;
  std::string file;    // of the result
  std::string folder;  // to make first, if any
  std::string file_format = "json";
  double time_limit_seconds = 0;  // 0 for none
  bool shows_table = false;       // its output goes to ours, and not to the log
  std::string obstacle;           // if it is known already that the run cannot start

  bool has_flag(
      std::string_view name) const;  // as "--name" or "--name=value", unless that is false
};

struct Measurement {
  ExitCode code = ExitCode::incomplete;  // Assay's own, whatever the launcher made of it
  std::string error;                     // its last message
  std::string log;
  Result result{};  // empty after bad usage, or if the file is not JSON
};

// Given `hosts`, a refusal is theirs and no bad usage: the script has tried the flags before.
Measurement measure(const BenchCommand& command);

// A verdict is still given when a file cannot be written.
bool write_or_say(const std::filesystem::path& path, const std::string& content);

std::filesystem::path beside(std::filesystem::path result, const char* extension);
std::string own_host_name();
std::string local_time(const char* format);  // now, by strftime
void say(std::string_view text);             // one line on standard error

}  // namespace assay
