#pragma once

// All that another project needs to write a benchmark, installed as <assay.h>. Start from
// example/softplus.cu or example/ring_shift.cpp, and read harness/workload.h for a fixture's parts
// and harness/catalogue.h for its cases. It compiles as C++17, so that nvcc takes it.

#include "support/comm/communicator.h"
#include "support/comm/nccl.h"
#include "support/core/errors.h"
#include "support/harness/fixture.h"
#include "support/harness/suite.h"
