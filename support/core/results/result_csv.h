#pragma once

#include <string>

#include "support/core/results/result.h"

namespace assay {

// Google Benchmark's CSV columns, then every counter that any row has.
std::string to_csv(const Result& result);

}  // namespace assay
