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
class Invocation {
 public:
  // `vendor_kernels` are parts of their names. Throws UsageError if the options cannot be met.
  Invocation(const Options& options, const Placement& placement,
             std::vector<std::string> vendor_kernels);

  const std::vector<std::string>& tools() const { return tools_; }
  const std::string& program() const { return program_; }  // the path of the command's first word

  std::vector<std::string> words(const std::string& tool, const std::string& log) const;

 private:
  const Options& options_;
  Placement placement_;
  std::vector<std::string> vendor_kernels_;
  std::vector<std::string> tools_;
  std::string sanitizer_;
  std::string program_;
  std::string exclusion_flag_;
};

}  // namespace assay::sanitize
