#pragma once

#include <string>
#include <vector>

#include "support/harness/catalogue.h"
#include "support/harness/report/display.h"

// What a benchmark program consists of. All of its main() is:
//
//   return assay::run_suite({.families = {add_fill}}, {argv + 1, argv + argc});
namespace assay {

using FindGpu = std::unique_ptr<Gpu> (*)(std::optional<int> ordinal, int local_rank);

struct Suite {
  std::vector<Family> families;
  Attributes versions;  // of the libraries that its workloads call
  MakeDisplay display;  // in place of the console, if it is set
  // From a program that reads flags of its own first. With either, nothing runs.
  std::string help;
  std::string refusal;
  FindGpu find_gpu = assay::find_gpu;  // tests put a model of a GPU here
};

// The whole of main(): starts MPI, runs what the arguments select, and returns the exit code.
int run_suite(const Suite& suite, const std::vector<std::string>& arguments);

}  // namespace assay
