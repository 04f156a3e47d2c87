#pragma once

#include <vector>

#include "support/core/collectives/judged_groups.h"

// The last step of localise(): faults that lie between the hosts and ranks.
namespace assay {

// Single links, and parts of the fabric, from the slow groups that no host or rank explains.
std::vector<Suspect> link_suspects(const std::vector<JudgedGroup>& groups,
                                   const RankLayout& layout);

// Hosts and GPUs that have dropped out of their NVLink domain. Their times do not show it: they
// reach the others over the network, as fast as a sound host of another rack does.
std::vector<Suspect> outside_their_domain(const RankLayout& layout);

}  // namespace assay
