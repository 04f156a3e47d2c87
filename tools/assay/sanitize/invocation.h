#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <unistd.h>

#include "support/core/errors.h"
#include "support/core/host_name.h"
#include "support/core/lists.h"
#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "tools/assay/command.h"
#include "tools/assay/sanitize/allocation.h"
#include "tools/assay/sanitize/supervisor.h"

namespace assay::sanitize {

struct Options {
  std::vector<std::string> command;
  std::string tools = "memcheck";
  std::string timeout = "1h";
  std::string log_dir;
  std::string sanitizer;
  std::vector<std::string> sanitizer_flags;
  bool skip_libraries = false;
  VerdictFlags verdict;
};

namespace fs = std::filesystem;

// memcheck comes first: the other tools assume that every access is valid.
inline constexpr std::array<std::string_view, 4> kTools{"memcheck", "racecheck", "initcheck",
                                                        "synccheck"};

inline bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

inline std::string on_path(const std::string& word, const std::string& path = variable_or("PATH")) {
  if (word.find('/') != std::string::npos) return is_program(word) ? word : "";
  for (const std::string_view folder : split(path, ':')) {
    const fs::path candidate = fs::path(folder.empty() ? "." : folder) / word;
    if (is_program(candidate)) return candidate.string();
  }
  return "";
}

inline std::string_view flag_name(std::string_view flag) { return before(flag, "="); }

inline bool is_skipped(std::string_view kernel, std::string_view tool, bool skip_libraries) {
  // It must see what a library writes, or it blames the kernel that reads it.
  if (tool == "initcheck") return false;
  // It takes NCCL's barriers for divergent and kills the kernel, and the other ranks then hang.
  if (tool == "synccheck" && kernel.starts_with("nccl")) return true;
  // With CUDA 13.0, these kernels fault if racecheck leaves them out.
  if (tool == "racecheck" && kernel == "nvjet_") return false;
  return skip_libraries;
}

inline std::vector<std::string> parse_tools(std::string_view list) {
  const std::vector<std::string_view> names = transformed(split(list, ','), trim);
  for (const std::string_view name : names) {
    if (name == "all" || contains(kTools, name)) continue;
    throw UsageError(fmt::format(
        "unknown tool '{}': choose from memcheck, racecheck, initcheck and synccheck, or all",
        name));
  }
  std::vector<std::string> tools(kTools.begin(), kTools.end());
  if (!contains(names, std::string_view("all")))
    std::erase_if(tools, [&](auto& tool) { return !contains(names, tool); });
  return tools;
}

// `chosen` is the user's, or empty.
inline std::string find_sanitizer(const std::string& chosen) {
  std::string folders = variable_or("PATH");
  for (const char* toolkit : {"CUDA_HOME", "CUDA_PATH"})
    folders += variable_or(toolkit).empty() ? "" : ":" + variable_or(toolkit) + "/bin";
  const std::string path = chosen.empty()
                               ? on_path("compute-sanitizer", folders + ":/usr/local/cuda/bin")
                               : on_path(chosen);
  if (!path.empty()) return path;
  throw UsageError(fmt::format(
      "cannot find compute-sanitizer {}. It comes with the CUDA toolkit, in its bin folder (try "
      "'module load cuda'), and as the package cuda-sanitizer-api; --sanitizer=PATH names it",
      chosen.empty() ? "on PATH or under CUDA_HOME, CUDA_PATH or /usr/local/cuda"
                     : "at '" + chosen + "'"));
}

// What a script goes on to run cannot be known.
inline bool uses_mpi(const std::string& path) {
  // The names of a program's libraries stand near its start.
  std::string head(16 * kMiB, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(head.data(), std::ssize(head));
  head.resize(static_cast<std::size_t>(file.gcount()));
  return head.starts_with("\177ELF") && head.find(std::string("\0libmpi", 7)) != std::string::npos;
}

// The flag that leaves kernels out. Asks the sanitizer, as it was renamed during CUDA 12.
inline std::string find_exclusion_flag(const std::string& sanitizer) {
  const Capture help;
  Supervisor().run({sanitizer, "--help"}, deadline_after(60), help.descriptor);
  const bool old = !contains(help.text(), "--kernel-name-exclude") &&
                   contains(help.text(), "--kernel-regex-exclude");
  return old ? "--kernel-regex-exclude" : "--kernel-name-exclude";
}

// None may change what the log is.
inline void check_user_flags(const std::vector<std::string>& user_flags) {
  for (const std::string& flag : user_flags) {
    if (!flag.starts_with("--") || flag == "--") {
      throw UsageError(fmt::format(
          "bad --sanitizer_flag '{}': write one long flag, as in --sanitizer_flag=--padding=32",
          flag));
    }
    if (is_one_of(flag_name(flag), {"--tool", "--log-file", "--prefix", "--quiet", "--read",
                                    "--mode", "--error-exitcode"})) {
      throw UsageError(fmt::format("--sanitizer_flag cannot set {}, as the verdict depends on it",
                                   flag_name(flag)));
    }
  }
}

// How compute-sanitizer is called.
struct Invocation {
  // Throws UsageError.
  Invocation(const Options& given, const Placement& place)
      : options(given),
        placement(place),
        tools(parse_tools(options.tools)),
        sanitizer(find_sanitizer(options.sanitizer)) {
    check_user_flags(options.sanitizer_flags);
    const std::string& word = options.command.front();
    program = on_path(word);
    if (program.empty()) {
      const std::string why =
          is_program(word) ? "not on PATH; write ./" + word : "no such executable file";
      throw UsageError(fmt::format("cannot run '{}': {}", word, why));
    }
    if (tools.size() > 1 && placement.ranks > 1 && uses_mpi(program)) {
      throw UsageError(fmt::format(
          "an MPI program can start only once per launch, so launch it once per tool: for tool in "
          "{}; do mpirun ... assay sanitize --tool=$tool --log_dir=logs -- {} ...; done; assay "
          "triage logs",
          join(tools, " "), word));
    }
    exclusion_flag = find_exclusion_flag(sanitizer);
  }

  // `vendor_kernels` are parts of their names.
  std::vector<std::string> words(const std::string& tool, const std::string& log,
                                 const std::vector<std::string>& vendor_kernels) const {
    const std::vector<std::string>& user_flags = options.sanitizer_flags;
    const std::vector<std::string>& command = options.command;
    std::vector<std::string> all{sanitizer};
    const auto add = [&](const std::string& flag, const std::string& value) {
      const bool replaced = std::ranges::count(user_flags, flag, flag_name) > 0;  // by theirs
      if (!replaced) all.insert(all.end(), {flag, value});
    };
    add("--tool", tool);
    add("--log-file", replace_all(log, "%", "%%"));  // the tool expands %
    add("--target-processes", "all");
    add("--launch-timeout", "0");  // a rank may be slow to reach CUDA; our own limit bounds it
    // At the default of 100, a library's reports crowd out the user's. Only racecheck folds its
    // own.
    add("--print-limit", tool == "racecheck" ? "0" : "10000");
    if (placement.local_ranks > 1)
      add("--max-connections", std::to_string(10LL * placement.local_ranks));
    if (tool == "memcheck") add("--leak-check", "full");
    const int workers = racecheck_workers(Cpus::of_this_process({}), placement);
    if (tool == "racecheck") add("--racecheck-num-workers", std::to_string(workers));
    for (const std::string& kernel : vendor_kernels) {
      if (is_skipped(kernel, tool, options.skip_libraries))
        all.insert(all.end(), {exclusion_flag, "kns=" + kernel});
    }
    all.insert(all.end(), user_flags.begin(), user_flags.end());
    // The tool knows no "--", so a program whose name starts with a dash needs its path.
    all.push_back(command.front().starts_with('-') ? fs::absolute(program).string()
                                                   : command.front());
    all.insert(all.end(), command.begin() + 1, command.end());
    return all;
  }

  const Options& options;
  const Placement& placement;
  std::vector<std::string> tools;
  std::string sanitizer;
  std::string program;  // the path of the command's first word
  std::string exclusion_flag;
};

}  // namespace assay::sanitize
