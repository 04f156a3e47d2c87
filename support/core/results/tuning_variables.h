#pragma once

#include "support/core/results/result.h"

namespace assay {

// The entries of a null-ended NAME=VALUE list that can change a figure and are safe to publish.
Attributes tuning_variables(const char* const* environment);

}  // namespace assay
