#pragma once

#include "support/harness/suite.h"

namespace assay::test {

// Per-GPU workloads that no tool has heard of, on model GPUs.
Suite model_suite();

}  // namespace assay::test
