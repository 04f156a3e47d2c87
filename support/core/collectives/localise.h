#pragma once

#include <string>
#include <vector>

#include "support/core/results/result.h"

namespace assay {

// The hosts, ranks and links that explain the slow groups of one row. `hosts` is indexed by rank;
// a group with a rank outside it is ignored.
std::vector<Suspect> localise(const Row& row, const std::vector<std::string>& hosts);

}  // namespace assay
