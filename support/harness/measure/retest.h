#pragma once

#include <vector>

#include "support/harness/report/reporter.h"

namespace assay {

// Measures a case up to twice more, on fresh buffers, if the run's own ranges or siblings would
// accuse one of its figures. It does so after all cases, when a passing disturbance has passed.
// Every rank calls it, and only rank 0 has a writer.
void retest_slow_figures(const RunContext& context, const std::vector<const Case*>& cases,
                         MpiReporter& reporter, ResultWriter* writer);

}  // namespace assay
