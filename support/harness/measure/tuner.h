#pragma once

#include <limits>
#include <string>

#include "support/harness/measure/sampler.h"

namespace assay {

// Lets a GPU's power and clocks recover from a load of this length, or of any if it is not given.
void rest_after_load(double nanoseconds = std::numeric_limits<double>::infinity());

// Leaves the workload on the fastest of its candidates, and says which that is. Takes under half a
// second, unless one launch does not.
std::string choose_fastest(Workload& workload, const Work& work, Sampler& sampler);

}  // namespace assay
