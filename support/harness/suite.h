#pragma once

#include <string>
#include <vector>

#include "support/harness/catalogue.h"
#include "support/harness/report/display.h"

namespace assay {

// What a benchmark program consists of.
struct Suite {
  std::vector<Family> families;
  Attributes versions;  // of the libraries that its workloads call
  MakeDisplay display;  // in place of the console, if it is set
  // From a program that reads flags of its own first. With either, nothing runs.
  std::string help;
  std::string refusal;
};

// The whole of main(): starts MPI, runs what the arguments select, and returns the exit code.
int run_suite(const Suite& suite, const std::vector<std::string>& arguments);

}  // namespace assay
