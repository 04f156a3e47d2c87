#pragma once

#include <string>
#include <vector>

#include "tools/assay/command.h"
#include "tools/assay/triage/finding.h"

namespace assay {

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

Command add_triage(CLI::App& app);

}  // namespace assay
