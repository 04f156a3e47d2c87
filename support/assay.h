#pragma once

// All that another project needs to write a benchmark, installed as <assay.h>. Start from
// example/softplus.cu or example/ring_shift.cpp, and read harness/workload.h for a fixture's parts
// and harness/catalogue.h for its cases. It compiles as C++17, so that nvcc takes it.

#include "support/comm/communicator.h"
#include "support/comm/nccl.h"
#include "support/core/errors.h"
#include "support/harness/fixture.h"
#include "support/harness/suite.h"

// Google Benchmark's own would start no MPI, and have every rank write the result file.
#undef BENCHMARK_MAIN
#define BENCHMARK_MAIN()                                                                    \
  int main(int argc, char** argv) { return assay::run_suite({}, {argv + 1, argv + argc}); } \
  int main(int, char**)
