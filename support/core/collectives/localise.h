#pragma once

#include <string>
#include <vector>

#include "support/core/results/result.h"

namespace assay {

// The hosts, ranks and links that explain the slow groups of one row. `hosts` and `domains` are
// indexed by rank; a group with a rank outside `hosts` is ignored.
std::vector<Suspect> localise(const Row& row, const std::vector<std::string>& hosts);
std::vector<Suspect> localise(const Row& row, const std::vector<std::string>& hosts,
                              const std::vector<std::string>& domains);

// By rank: the NVLink domain that spans its host and others, or nothing.
std::vector<std::string> nvlink_domains(const std::vector<RankInfo>& ranks);

}  // namespace assay
