#pragma once

#include <string>

#include "support/harness/measure/sampler.h"

namespace assay {

// Lets a GPU's power and clocks recover from earlier load.
void rest_gpu(int milliseconds);

// Leaves the workload on the fastest of its candidates, and says which that is. Takes under a
// second, unless one launch does not.
std::string choose_fastest(Workload& workload, const Work& work, Sampler& sampler);

}  // namespace assay
