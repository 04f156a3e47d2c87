#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "support/core/errors.h"

namespace CLI {
class App;
}

namespace assay {

struct ChangeCriteria;
namespace triage {
struct Outcome;
}

// A subcommand adds its flags to `app`, and returns what runs once they are parsed.
using Command = std::function<ExitCode()>;

Command add_run(CLI::App& app);
Command add_check(CLI::App& app);
Command add_compare(CLI::App& app);
Command add_history(CLI::App& app);
Command add_report(CLI::App& app);
Command add_import(CLI::App& app);
Command add_triage(CLI::App& app);
Command add_sanitize(CLI::App& app);

// The --format and -o flags that every subcommand has.
struct Output {
  std::string format = "text";
  std::string path;

  void add_flags(CLI::App& app, const std::vector<std::string>& formats = {"text", "json"});

  // Call before any work. Throws UsageError if the file cannot be written or is one of the inputs.
  void require_usable(const std::vector<std::string>& inputs) const;

  // To the file, whole or not at all, or to standard output. Throws WriteError.
  void write(std::string_view content) const;
};

// The flags that compare and history share.
struct CriteriaFlags {
  std::string threshold;
  std::string thresholds_file;
  std::string filter;
  bool strict = false;

  void add_flags(CLI::App& app);
  ChangeCriteria read() const;  // throws UsageError
};

// The flags that `triage` and `sanitize` share.
struct VerdictFlags {
  Output output;
  std::vector<std::string> vendor_files;
  bool strict = false;
  bool all = false;

  void add_to(CLI::App& app);

  // Writes the outcome and returns its exit code.
  ExitCode report(const triage::Outcome& outcome) const;
};

}  // namespace assay
