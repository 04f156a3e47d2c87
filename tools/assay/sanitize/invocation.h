#pragma once

#include <string>
#include <vector>

#include "tools/assay/command.h"
#include "tools/assay/sanitize/allocation.h"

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

// How compute-sanitizer is called.
struct Invocation {
  Invocation(const Options& given, const Placement& place);  // throws UsageError

  // `vendor_kernels` are parts of their names.
  std::vector<std::string> words(const std::string& tool, const std::string& log,
                                 const std::vector<std::string>& vendor_kernels) const;

  const Options& options;
  const Placement& placement;
  std::vector<std::string> tools;
  std::string sanitizer;
  std::string program;  // the path of the command's first word
  std::string exclusion_flag;
};

}  // namespace assay::sanitize
