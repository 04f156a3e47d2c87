#pragma once

#include <functional>

#include "support/core/numeric/gemm.h"
#include "support/device/gpu.h"

namespace assay {

// The problem of this precision and layout that cuBLASLt multiplies at the highest rate on this
// GPU, in bursts on random data. It looks for about six seconds.
GemmProblem fastest_problem(Gpu& gpu, GemmProblem problem,
                            const std::function<void()>& note_progress);

}  // namespace assay
