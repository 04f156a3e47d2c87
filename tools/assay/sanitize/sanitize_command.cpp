#include "tools/assay/sanitize/sanitize_command.h"

#include <fstream>
#include <memory>

#include <CLI/CLI.hpp>

#include "tools/assay/sanitize/sanitize.h"

namespace assay {
namespace {

// From the kernel, because CLI11 takes an argument such as "[1,2]" for a list and splits it.
std::vector<std::string> words_after_separator() {
  std::ifstream arguments("/proc/self/cmdline");
  std::vector<std::string> words;
  bool separated = false;
  for (std::string word; std::getline(arguments, word, '\0');) {
    if (separated) words.push_back(word);
    separated = separated || word == "--";
  }
  return words;
}

}  // namespace

Command add_sanitize(CLI::App& app) {
  const auto options = std::make_shared<sanitize::Options>();
  app.description("Run a CUDA program under compute-sanitizer and say what the logs mean");
  const CLI::Option* const parsed =
      app.add_option("COMMAND", options->command, "After --: the program and its arguments");
  app.add_option("--tool", options->tools,
                 "A list of memcheck, racecheck, initcheck and synccheck, or all")
      ->type_name("LIST")
      ->capture_default_str();
  app.add_flag("--skip_libraries", options->skip_libraries, "Leave vendor kernels uninstrumented");
  app.add_option("--timeout", options->timeout, "For all tools together: 90, 30m, 2h; 0 for none")
      ->type_name("TIME")
      ->capture_default_str();
  app.add_option("--log_dir", options->log_dir,
                 "Where the logs go; by default a new folder in ./sanitize-logs")
      ->type_name("FOLDER");
  app.add_option("--sanitizer", options->sanitizer, "The compute-sanitizer to use")
      ->type_name("PATH");
  app.add_option("--sanitizer_flag", options->sanitizer_flags,
                 "Pass a flag on, as in --sanitizer_flag=--padding=32; may be repeated")
      ->type_name("FLAG")
      ->allow_extra_args(false);
  options->verdict.add_to(app);
  app.footer(
      "Verdicts: errors (exit 1), incomplete (3), library_only (0), clean (0).\n\n"
      "Examples:\n"
      "  assay sanitize --tool=all -- ./app --size 64\n"
      "  srun -n 8 assay sanitize --tool=racecheck --skip_libraries --timeout=20m -- ./app\n"
      "  mpirun -n 2 assay sanitize --format=json -o verdict.json -- ./app");
  return [options, parsed] {
    options->command = words_after_separator();
    if (options->command.empty() || parsed->results().empty() ||
        parsed->results().front() != options->command.front()) {
      throw UsageError("put the command after --, as in: assay sanitize --tool=all -- ./app 64");
    }
    return sanitize::sanitize(*options);
  };
}

}  // namespace assay
