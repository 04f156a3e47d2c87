#pragma once

#include <cstdint>
#include <optional>

#include "support/core/results/result.h"

namespace assay {

// When the run began, in seconds since 1970. Empty unless `context.date` is in ISO 8601.
std::optional<std::int64_t> date_of(const Result& result);

}  // namespace assay
