#pragma once

// The names of release 1.0, for programs written against it. Assay's own code never sees them:
// headers.cmake adds this file to the installed copies of the headers that 1.0 had.

#include <optional>
#include <string>

#include "support/core/results/result.h"

namespace assay {

using Absence = Skipped;
using Facts = Attributes;
using Figures = Metrics;
using Finding = std::optional<std::string>;
using Listing = struct CaseTraits;
using Moved = struct TransferPattern;
using Pace = struct TimingOptions;
using Rig = struct RankResources;
using Team = class Communicator;

Finding verify(const struct Region& region);

}  // namespace assay
